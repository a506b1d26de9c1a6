#include "mmap_ring/file/chunks.h"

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

void cutter_clear(struct cutter *cutter)
{
	g_clear_pointer(&cutter->chunk, chunk_release);
}

uint8_t *cutter_room(struct cutter *cutter, size_t *size)
{
	struct chunk *old = cutter->chunk;

	if (!old || cutter->taken + RECORD_SIZE_MAX > CHUNK_SIZE) {
		cutter->chunk = chunk_take(cutter->pool);
		cutter->filled -= cutter->taken;
		if (old)
			memcpy(cutter->chunk->words, (uint8_t *)old->words + cutter->taken,
			       cutter->filled);
		cutter->taken = 0;
		chunk_release(old);
	}
	*size = CHUNK_SIZE - cutter->filled;
	return (uint8_t *)cutter->chunk->words + cutter->filled;
}

bool cutter_next(struct cutter *cutter, struct raw_record *record)
{
	size_t skipped = MIN(cutter->skip, cutter->filled - cutter->taken), left;

	if (skipped && cutter->skipped)
		g_byte_array_append(cutter->skipped,
				    (uint8_t *)cutter->chunk->words + cutter->taken, skipped);
	cutter->skip -= skipped;
	cutter->taken += skipped;
	left = cutter->filled - cutter->taken;
	if (left < sizeof(record->header))
		return false;
	record->chunk = cutter->chunk;
	record->bytes = (uint8_t *)cutter->chunk->words + cutter->taken;
	memcpy(&record->header, record->bytes, sizeof(record->header));
	cutter->damaged = record->header.size < sizeof(record->header);
	if (cutter->damaged || record->header.size > left)
		return false;
	cutter->taken += record->header.size;
	return true;
}
