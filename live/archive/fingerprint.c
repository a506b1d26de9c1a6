#include "live/archive/fingerprint.h"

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

uint64_t fingerprint_add_text(uint64_t hash, const char *text)
{
	return add_bytes(hash, (const uint8_t *)text, text ? strlen(text) : 0);
}

static uint64_t hash_frame(const struct document *document, const struct document_frame *frame)
{
	uint64_t hash = fingerprint_add_text(
		0, g_array_index(document->objects, struct resolved_object, frame->object).path);

	for (uint32_t i = frame->first_line; i < frame->first_line + frame->line_count; i++)
		hash = fingerprint_add_text(
			hash, g_array_index(document->lines, struct source_frame, i).name);
	return hash;
}

static uint64_t hash_sample(const struct document *document, const struct document_sample *sample,
			    const uint64_t *frames)
{
	const uint32_t *calls = &g_array_index(document->calls, uint32_t, sample->first_call);
	size_t size = 0;
	const uint8_t *labels = sample->labels ? g_bytes_get_data(sample->labels, &size) : NULL;
	uint64_t hash = add_bytes(add_number(sample->pid, sample->tid), labels, size);

	hash = fingerprint_add_text(hash, sample->host ?: document->host);
	hash = fingerprint_add_text(hash, sample->comm);
	hash = fingerprint_add_text(
		hash,
		g_array_index(document->events, struct document_event, sample->event).event.name);
	for (uint32_t i = 0; i < sample->depth; i++)
		hash = add_number(hash, frames[calls[i]]);
	return hash;
}

uint64_t fingerprint_document(const struct document *document)
{
	g_autofree uint64_t *frames = g_new(uint64_t, document->frames->len);
	uint64_t sum = fingerprint_add_text(0, document->host);

	for (size_t i = 0; i < document->frames->len; i++)
		frames[i] = hash_frame(document,
				       &g_array_index(document->frames, struct document_frame, i));
	for (size_t i = 0; i < document->stretches->len; i++) {
		const struct stretch_of_time *stretch =
			&g_array_index(document->stretches, struct stretch_of_time, i);

		/* ktop's own files have the end in microseconds. */
		sum += add_number(stretch->end / NSEC_PER_USEC, stretch->length);
	}
	for (size_t i = 0; i < document->samples->len; i++) {
		const struct document_sample *sample =
			&g_array_index(document->samples, struct document_sample, i);

		sum += sample->weight * (hash_sample(document, sample, frames) | 1);
	}
	return sum;
}
