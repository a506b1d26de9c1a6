/*
 * A ring is one perf_event buffer. The kernel moves the head; only the collector moves the tail.
 * Both count bytes and never wrap. Records are whole 64-bit words, so a record may straddle the
 * ring's end but a word cannot.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

/* A record's size is a 16-bit field. */
#define RING_RECORD_LIMIT 65536

/*
 * A sample with a stack dump is read at its start, and at its end, which tells how much was dumped.
 * The CPU does not foresee such leaps, so they are prefetched while the record before is handled.
 */
#define RECORD_PREFETCHED 768
#define CACHE_LINE 64

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head; /* as of ring_refresh() */
	uint64_t tail;
	bool was_crowded;
};

/* Returns 0 or -errno. */
int ring_map(struct ring *ring, const struct kernel *kernel, int fd, uint64_t size);
void ring_unmap(struct ring *ring, const struct kernel *kernel);

/* Whether the kernel may have lacked room for a record since this was last asked. */
bool ring_may_have_overflowed(struct ring *ring);

/* The same, but it does not count as asking. */
bool ring_is_or_was_crowded(const struct ring *ring);

/* The `size` bytes at the tail in one piece: where they lie or, if they wrap, in `spare`. */
const void *ring_read(const struct ring *ring, size_t size, void *spare);

/* Gives the `size` bytes at the tail back to the kernel. */
void ring_release(struct ring *ring, size_t size);

/* Makes all that the kernel has written by now readable. */
static inline void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_unread(const struct ring *ring)
{
	return ring->head - ring->tail;
}

/* The word that lies `offset` bytes after the tail. */
static inline const void *ring_word(const struct ring *ring, size_t offset)
{
	return ring->data + ((ring->tail + offset) & (ring->size - 1));
}
