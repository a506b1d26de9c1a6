#include "live/codec/profile_hash.h"

static uint64_t add_number(uint64_t hash, uint64_t number)
{
	hash = (hash + 1) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32 ^ number) * UINT64_C(0xbf58476d1ce4e5b9);
	return hash ^ hash >> 29;
}

static uint64_t add_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = add_number(hash, bytes[i]);
	return add_number(hash, size);
}

uint64_t hash_add_text(uint64_t hash, const char *text)
{
	return add_bytes(hash, (const uint8_t *)text, text ? strlen(text) : 0);
}

static uint64_t hash_frame(const struct parsed_profile *profile, const struct profile_frame *frame)
{
	uint64_t hash = hash_add_text(
		0, g_array_index(profile->objects, struct imported_object, frame->object).path);

	for (uint32_t i = frame->first_line; i < frame->first_line + frame->line_count; i++)
		hash = hash_add_text(hash,
				     g_array_index(profile->lines, struct source_frame, i).name);
	return hash;
}

static uint64_t hash_sample(const struct parsed_profile *profile,
			    const struct profile_sample *sample, const uint64_t *frames)
{
	const uint32_t *calls = &g_array_index(profile->calls, uint32_t, sample->first_call);
	size_t size = 0;
	const uint8_t *labels = sample->labels ? g_bytes_get_data(sample->labels, &size) : NULL;
	uint64_t hash = add_bytes(add_number(sample->pid, sample->tid), labels, size);

	hash = hash_add_text(hash, sample->host ?: profile->host);
	hash = hash_add_text(hash, sample->comm);
	hash = hash_add_text(
		hash,
		g_array_index(profile->events, struct profile_event, sample->event).event.name);
	for (uint32_t i = 0; i < sample->depth; i++)
		hash = add_number(hash, frames[calls[i]]);
	return hash;
}

uint64_t profile_hash(const struct parsed_profile *profile)
{
	g_autofree uint64_t *frames = g_new(uint64_t, profile->frames->len);
	uint64_t sum = hash_add_text(0, profile->host);

	for (size_t i = 0; i < profile->frames->len; i++)
		frames[i] = hash_frame(profile,
				       &g_array_index(profile->frames, struct profile_frame, i));
	for (size_t i = 0; i < profile->intervals->len; i++) {
		const struct profile_interval *interval =
			&g_array_index(profile->intervals, struct profile_interval, i);

		/* ktop's own files have the end in microseconds. */
		sum += add_number(interval->end / NSEC_PER_USEC, interval->length);
	}
	for (size_t i = 0; i < profile->samples->len; i++) {
		const struct profile_sample *sample =
			&g_array_index(profile->samples, struct profile_sample, i);

		sum += sample->weight * (hash_sample(profile, sample, frames) | 1);
	}
	return sum;
}
