/*
 * Sorts the records of a perf.data file by time, like perf's ordered_events. perf writes its rings
 * one after another, and then PERF_RECORD_FINISHED_ROUND. At that mark, all records that are older
 * than the end of the round before are complete. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

struct held_record {
	uint64_t time;
	uint64_t sequence;
	const struct recorded_event *event;
	struct raw_record raw;
};

struct ordered_events {
	GArray *held; /* a heap, the oldest on top */
	uint64_t sequence;
	uint64_t newest;
	uint64_t newest_last_round;
	uint64_t complete; /* up to and including this time */
};

void ordered_events_init(struct ordered_events *queue);
void ordered_events_clear(struct ordered_events *queue);

/* Returns the record's time, or 0 if it has none. */
uint64_t ordered_events_add(struct ordered_events *queue, const struct recorded_event *event,
			    const struct raw_record *record);
void ordered_events_end_round(struct ordered_events *queue);

/* The oldest record, if its time is complete or `anyway` is set. Release its chunk when done. */
bool ordered_events_take(struct ordered_events *queue, bool anyway, struct held_record *record);
