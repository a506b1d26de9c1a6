/*
 * Splits a stream of bytes into records. The bytes lie in reference-counted chunks, so a record can
 * be kept without a copy. One thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "mmap_ring/perf_event_abi.h"

#define CHUNK_SIZE (256 << 10)

struct chunk {
	unsigned int holders;
	struct chunk_pool *pool;
	struct chunk *next_spare;
	uint64_t words[CHUNK_SIZE / sizeof(uint64_t)];
};

struct chunk_pool {
	struct chunk *spare;
	size_t in_use;
};

struct record_splitter {
	struct chunk_pool *pool;
	struct chunk *chunk;
	size_t taken;
	size_t filled;
	uint64_t skip;	     /* bytes to pass over before the next record */
	GByteArray *skipped; /* if set, it gets them */
	bool damaged;
};

/* A record's bytes need not be aligned. */
struct raw_record {
	struct perf_event_header header;
	const uint8_t *bytes;
	struct chunk *chunk;
};

void chunk_release(struct chunk *chunk);
void chunk_pool_clear(struct chunk_pool *pool);

void splitter_clear(struct record_splitter *splitter);

/* Where to put the next bytes; add their count to `filled`. It invalidates records not held. */
uint8_t *splitter_room(struct record_splitter *splitter, size_t *size);

/* False if more bytes are needed, or if the stream is damaged. */
bool splitter_next(struct record_splitter *splitter, struct raw_record *record);

static inline bool splitter_is_empty(const struct record_splitter *splitter)
{
	return splitter->taken == splitter->filled && !splitter->skip;
}
