#include "config/base/bucket_index.h"

#include <glib.h>

/* On average, and at least. */
#define BUCKET_SIZE 4

void bucket_index_init(struct bucket_index *index, const void *array, uint32_t count,
		       uint64_t (*key_at)(const void *array, size_t i))
{
	uint32_t bucket = 0;
	uint64_t span;

	*index = (struct bucket_index){};
	if (!count)
		return;
	index->least_key = key_at(array, 0);
	span = key_at(array, count - 1) - index->least_key;
	while (span >> index->shift > count / BUCKET_SIZE + 1)
		index->shift++;
	index->last_bucket = span >> index->shift;
	index->firsts = g_new(uint32_t, index->last_bucket + 2);
	for (uint32_t i = 0; i < count; i++) {
		uint64_t own = (key_at(array, i) - index->least_key) >> index->shift;

		while (bucket <= MIN(own, index->last_bucket))
			index->firsts[bucket++] = i;
	}
	index->firsts[bucket] = count;
}

void bucket_index_clear(struct bucket_index *index)
{
	g_free(index->firsts);
	*index = (struct bucket_index){};
}
