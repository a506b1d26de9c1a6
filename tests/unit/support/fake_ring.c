#include "tests/unit/support/fake_ring.h"

#include <unistd.h>

struct perf_event_mmap_page *fake_ring_new(uint64_t size)
{
	struct perf_event_mmap_page *ring = g_malloc0(getpagesize() + size);

	ring->data_offset = getpagesize();
	ring->data_size = size;
	return ring;
}

bool fake_ring_write_bytes(struct perf_event_mmap_page *ring, const void *bytes, size_t size)
{
	uint8_t *data = (uint8_t *)ring + ring->data_offset;

	if (ring->data_head - ring->data_tail + size >= ring->data_size)
		return false;
	for (size_t i = 0; i < size; i++)
		data[ring->data_head++ % ring->data_size] = ((const uint8_t *)bytes)[i];
	return true;
}

bool fake_ring_write(struct perf_event_mmap_page *ring, const uint64_t *record)
{
	return fake_ring_write_bytes(ring, record, record[0] >> 48);
}

void fake_ring_collect(void *records, const struct record *record)
{
	g_array_append_vals(records, record, 1);
}
