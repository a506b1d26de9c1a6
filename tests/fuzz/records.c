/* An event's attributes, and then the bytes of its ring, which wrap around the end. */
#include "mmap_ring/ring/merge_rings.h"
#include "tests/fuzz/support/fuzz.h"

#define RING_SIZE 4096

static void touch(void *context, const struct record *record)
{
	fuzz_touch_record(record, ((const struct record_layout *)context)->user_registers);
}

/* In a ring, ASan cannot see where a record ends. */
static void decode_each_alone(struct record_layout *layout, struct cursor bytes)
{
	while (!bytes.failed) {
		struct cursor header = bytes;
		size_t size = cursor_unsigned(&header, sizeof(uint64_t)) >> 48 ?: 1;
		g_autofree void *copy = g_memdup2(cursor_take(&bytes, size), size);
		struct record record = {};

		if (copy && decode_record(layout, copy, size, &record) == DECODED_RECORD)
			touch(layout, &record);
	}
}

static void drain(struct record_layout *layout, const uint8_t *bytes, size_t size)
{
	uint64_t tail = RING_SIZE - size / 16 * 8;
	struct perf_event_mmap_page control = { .data_head = tail + size };
	g_autofree uint8_t *data = g_malloc0(RING_SIZE);
	struct ring_reader source = {
		.ring = { &control, data, .size = RING_SIZE, .tail = tail },
		.layout = *layout,
		.losses = { .interval = 100, .tick = 1000 },
		.loss = RECORD_LOST_SAMPLES,
	};
	struct merge *merge = merge_new(&source, 1);

	for (size_t i = 0; i < size; i++)
		data[(tail + i) % RING_SIZE] = bytes[i];
	merge_drain(merge, UINT64_MAX, touch, layout);
	g_assert(ring_unread(&source.ring) <= size);
	merge_free(merge);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct perf_event_attr attr = {};
	struct record_layout layout;

	if (size < PERF_ATTR_SIZE_VER5)
		return;
	memcpy(&attr, data, PERF_ATTR_SIZE_VER5);
	data += PERF_ATTR_SIZE_VER5;
	size -= PERF_ATTR_SIZE_VER5;
	layout = decode_layout(&attr, PERF_MAX_STACK_DEPTH);
	decode_each_alone(&layout, (struct cursor){ .bytes = data, .size = size });
	drain(&layout, data, MIN(size, RING_SIZE) & ~7UL);
}
