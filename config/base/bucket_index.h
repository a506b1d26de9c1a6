/*
 * Narrows the search of a large sorted array to a few neighbours, by the high bits of the key. A
 * binary search of it all would miss the cache at most steps. It never changes, so any thread may
 * use it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bucket_index {
	uint64_t least_key;
	unsigned int shift;
	uint32_t last_bucket;
	uint32_t *firsts; /* by bucket, and one more: how many elements come before it */
};

/* Keys that are out of order give ranges that are useless, but lie within the array. */
void bucket_index_init(struct bucket_index *index, const void *array, uint32_t count,
		       uint64_t (*key_at)(const void *array, size_t i));
void bucket_index_clear(struct bucket_index *index);

/* The elements before `low` are less than the key, and those from `high` on are greater. */
static inline void bucket_index_find(const struct bucket_index *index, uint64_t key, size_t *low,
				     size_t *high)
{
	uint64_t bucket = key < index->least_key ? 0 : (key - index->least_key) >> index->shift;

	if (bucket > index->last_bucket)
		bucket = index->last_bucket;
	*low = index->firsts ? index->firsts[bucket] : 0;
	*high = index->firsts ? index->firsts[bucket + 1] : 0;
}
