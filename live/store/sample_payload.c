#include "live/store/sample_payload.h"

#include <string.h>

struct payload *payload_copy(const struct payload *payload)
{
	struct payload *copy = g_malloc(sizeof(*copy) + payload->size);

	*copy = *payload;
	copy->bytes = (uint8_t *)(copy + 1);
	if (payload->size)
		memcpy(copy + 1, payload->bytes, payload->size);
	return copy;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

guint payload_hash(const void *key)
{
	const struct payload *payload = key;
	uint64_t hash = mix(payload->event, (uint64_t)payload->size << 16);

	for (unsigned int i = 0; i < payload->frame_count; i++)
		hash = mix(mix(hash, (uintptr_t)payload->frames[i].module),
			   payload->frames[i].offset);
	for (uint32_t at = 0; at < payload->size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, payload->bytes + at, MIN(sizeof(word), payload->size - at));
		hash = mix(hash, word);
	}
	return hash;
}

gboolean payload_equal(const void *left, const void *right)
{
	const struct payload *a = left, *b = right;

	return a->event == b->event && a->frame_count == b->frame_count && a->size == b->size &&
	       !memcmp(a->frames, b->frames, a->frame_count * sizeof(a->frames[0])) &&
	       (!a->size || !memcmp(a->bytes, b->bytes, a->size));
}
