#include "mmap_ring/perf_data/record_splitter.h"

#include <string.h>

#define RECORD_SIZE_MAX 65536

void chunk_release(struct chunk *chunk)
{
	if (!chunk || --chunk->holders)
		return;
	chunk->next_spare = chunk->pool->spare;
	chunk->pool->spare = chunk;
	chunk->pool->in_use--;
}

static struct chunk *chunk_take(struct chunk_pool *pool)
{
	struct chunk *chunk = pool->spare;

	if (chunk)
		pool->spare = chunk->next_spare;
	else
		chunk = g_new(struct chunk, 1);
	chunk->holders = 1;
	chunk->pool = pool;
	pool->in_use++;
	return chunk;
}

void chunk_pool_clear(struct chunk_pool *pool)
{
	while (pool->spare) {
		g_autofree struct chunk *chunk = pool->spare;

		pool->spare = chunk->next_spare;
	}
}

void splitter_clear(struct record_splitter *splitter)
{
	g_clear_pointer(&splitter->chunk, chunk_release);
}

uint8_t *splitter_room(struct record_splitter *splitter, size_t *size)
{
	struct chunk *old = splitter->chunk;

	if (!old || splitter->taken + RECORD_SIZE_MAX > CHUNK_SIZE) {
		splitter->chunk = chunk_take(splitter->pool);
		splitter->filled -= splitter->taken;
		if (old)
			memcpy(splitter->chunk->words, (uint8_t *)old->words + splitter->taken,
			       splitter->filled);
		splitter->taken = 0;
		chunk_release(old);
	}
	*size = CHUNK_SIZE - splitter->filled;
	return (uint8_t *)splitter->chunk->words + splitter->filled;
}

bool splitter_next(struct record_splitter *splitter, struct raw_record *record)
{
	size_t skipped = MIN(splitter->skip, splitter->filled - splitter->taken), left;

	if (skipped && splitter->skipped)
		g_byte_array_append(splitter->skipped,
				    (uint8_t *)splitter->chunk->words + splitter->taken, skipped);
	splitter->skip -= skipped;
	splitter->taken += skipped;
	left = splitter->filled - splitter->taken;
	if (left < sizeof(record->header))
		return false;
	record->chunk = splitter->chunk;
	record->bytes = (uint8_t *)splitter->chunk->words + splitter->taken;
	memcpy(&record->header, record->bytes, sizeof(record->header));
	splitter->damaged = record->header.size < sizeof(record->header);
	if (splitter->damaged || record->header.size > left)
		return false;
	splitter->taken += record->header.size;
	return true;
}
