#include "live/store/detail.h"

#include <string.h>

struct detail *detail_copy(const struct detail *detail)
{
	struct detail *copy = g_malloc(sizeof(*copy) + detail->size);

	*copy = *detail;
	copy->bytes = (uint8_t *)(copy + 1);
	if (detail->size)
		memcpy(copy + 1, detail->bytes, detail->size);
	return copy;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

guint detail_hash(const void *key)
{
	const struct detail *detail = key;
	uint64_t hash = mix(detail->event, (uint64_t)detail->size << 16);

	for (unsigned int i = 0; i < detail->frame_count; i++)
		hash = mix(mix(hash, (uintptr_t)detail->frames[i].module),
			   detail->frames[i].offset);
	for (uint32_t at = 0; at < detail->size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, detail->bytes + at, MIN(sizeof(word), detail->size - at));
		hash = mix(hash, word);
	}
	return hash;
}

gboolean detail_equal(const void *left, const void *right)
{
	const struct detail *a = left, *b = right;

	return a->event == b->event && a->frame_count == b->frame_count && a->size == b->size &&
	       !memcmp(a->frames, b->frames, a->frame_count * sizeof(a->frames[0])) &&
	       (!a->size || !memcmp(a->bytes, b->bytes, a->size));
}
