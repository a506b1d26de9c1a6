/* The kernel's side of a ring, and the records that it writes there. */
#pragma once

#include "mmap_ring/record.h"
#include "mmap_ring/sys/kernel_ops.h"

#define PAIR(first, second) ((uint64_t)(uint32_t)(first) | (uint64_t)(second) << 32)
#define HEADER(type, misc, size) PAIR(type, (uint32_t)(misc) | (uint32_t)(size) << 16)

/* A record of the given words, after a header. */
#define FAKE_RECORD(type, misc, ...)                                                      \
	((const uint64_t[]){ HEADER(type, misc, 8 + sizeof((uint64_t[]){ __VA_ARGS__ })), \
			     __VA_ARGS__ })

/* A control page and `size` bytes, as mmap() would give them. Free it with g_free(). */
struct perf_event_mmap_page *fake_ring_new(uint64_t size);

/* Returns false if there is no room. */
bool fake_ring_write_bytes(struct perf_event_mmap_page *ring, const void *bytes, size_t size);
bool fake_ring_write(struct perf_event_mmap_page *ring, const uint64_t *record);

/* A record_handler that appends to a GArray of struct record. */
void fake_ring_collect(void *records, const struct record *record);
