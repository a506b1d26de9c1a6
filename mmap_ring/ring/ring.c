#include "mmap_ring/ring/ring.h"

#include <string.h>
#include <unistd.h>

int ring_map(struct ring *ring, const struct kernel *kernel, int fd, uint64_t size)
{
	void *memory;
	int result = kernel->map(kernel->context, fd, getpagesize() + size, &memory);

	if (result < 0)
		return result;
	*ring = (struct ring){
		.control = memory,
		.data = (const uint8_t *)memory + getpagesize(),
		.size = size,
	};
	return 0;
}

void ring_unmap(struct ring *ring, const struct kernel *kernel)
{
	if (ring->control)
		kernel->unmap(kernel->context, ring->control, getpagesize() + ring->size);
	ring->control = NULL;
}

/* Half the ring is margin enough for a head that moves as we look. */
static bool is_crowded(const struct ring *ring)
{
	uint64_t used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail;

	return used + MAX(ring->size / 2, RING_RECORD_LIMIT) > ring->size;
}

bool ring_is_or_was_crowded(const struct ring *ring)
{
	return ring->was_crowded || is_crowded(ring);
}

bool ring_may_have_overflowed(struct ring *ring)
{
	bool crowded = ring_is_or_was_crowded(ring);

	ring->was_crowded = false;
	return crowded;
}

const void *ring_read(const struct ring *ring, size_t size, void *spare)
{
	const uint8_t *start = ring_word(ring, 0);
	size_t to_end = ring->data + ring->size - start;

	if (G_LIKELY(size <= to_end))
		return start;
	memcpy(spare, start, to_end);
	memcpy((uint8_t *)spare + to_end, ring->data, size - to_end);
	return spare;
}

void ring_release(struct ring *ring, size_t size)
{
	/* A ring is never fuller than just before its tail moves. */
	ring->was_crowded |= is_crowded(ring);
	ring->tail += size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
