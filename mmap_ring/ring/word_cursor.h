/*
 * The cursor under the decoder. Unlike that of config/base/cursor.h it steps by aligned words,
 * which is all that the kernel writes, and is cheap enough for every sample. Any thread.
 */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <string.h>

#include "mmap_ring/record.h"

#define WORD sizeof(uint64_t)

/* Fields of one word each. */
#define EVENT_IDS (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define FROM_TRAILER_TIME (PERF_SAMPLE_TIME | EVENT_IDS | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | FROM_TRAILER_TIME)

/* Reading past the end yields zeros and leaves a mark, so that callers check only once. */
struct word_cursor {
	const uint64_t *at;
	const uint64_t *end;
	bool overrun;
};

static inline const uint64_t *take_words(struct word_cursor *cursor, uint64_t count)
{
	const uint64_t *words = cursor->at;

	if (G_UNLIKELY(count > (uint64_t)(cursor->end - cursor->at))) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += count;
	return words;
}

static inline uint64_t take_word(struct word_cursor *cursor)
{
	const uint64_t *word = take_words(cursor, 1);

	return word ? *word : 0;
}

struct halves {
	uint32_t first;
	uint32_t second;
};

static inline struct halves take_halves(struct word_cursor *cursor)
{
	uint64_t word = take_word(cursor);
	struct halves halves;

	memcpy(&halves, &word, sizeof(halves));
	return halves;
}

/* A length that no record could hold is cut to one that still overruns but cannot overflow. */
static inline uint64_t take_length(struct word_cursor *cursor)
{
	uint64_t length = take_word(cursor);

	return MIN(length, UINT32_MAX);
}

static inline const void *take_bytes(struct word_cursor *cursor, uint64_t size)
{
	return take_words(cursor, (size + WORD - 1) / WORD);
}

static inline void take_task(struct word_cursor *cursor, struct record *record)
{
	struct halves ids = take_halves(cursor);

	record->pid = ids.first;
	record->tid = ids.second;
}

/* Skips a word for each bit. */
static inline void skip_fields(struct word_cursor *cursor, uint64_t fields)
{
	for (; fields; fields &= fields - 1)
		take_words(cursor, 1);
}

/* The fields that a sample and a trailer have in common and in the same order. */
static inline void take_origin(struct word_cursor *cursor, uint64_t type, struct record *record)
{
	if (type & PERF_SAMPLE_TID)
		take_task(cursor, record);
	if (type & PERF_SAMPLE_TIME)
		record->time = take_word(cursor);
	if (type & PERF_SAMPLE_ADDR)
		record->sample.address = take_word(cursor);
	skip_fields(cursor, type & EVENT_IDS);
	if (type & PERF_SAMPLE_CPU)
		record->cpu = take_halves(cursor).first;
}
