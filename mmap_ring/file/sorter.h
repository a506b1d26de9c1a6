/*
 * Puts a recording's records in order of time. perf writes its rings one after another, and marks
 * the end of each round; whatever is older than the end of the round before last is then complete.
 * One thread.
 */
#pragma once

#include "mmap_ring/file/header.h"

struct held_record {
	uint64_t time;
	uint64_t sequence;
	const struct recorded_event *event;
	struct raw_record raw;
};

struct sorter {
	GArray *held; /* a heap, the oldest on top */
	uint64_t sequence;
	uint64_t newest;
	uint64_t newest_last_round;
	uint64_t complete; /* up to and including this time */
};

void sorter_init(struct sorter *sorter);
void sorter_clear(struct sorter *sorter);

void sorter_add(struct sorter *sorter, const struct recorded_event *event,
		const struct raw_record *record);
void sorter_end_round(struct sorter *sorter);

/* The oldest record, if its time is complete or `anyway` is set. Release its chunk when done. */
bool sorter_take(struct sorter *sorter, bool anyway, struct held_record *record);
