/*
 * With perf's :S, only a group's leader takes samples, and each has the counts of the whole group.
 * It then stands for a sample of each member, which weighs what that has counted since the last.
 * One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

struct group_counts {
	GHashTable *counters;
	struct cursor values; /* of the sample at hand */
	uint64_t left;
	uint64_t format;
	int32_t tid; /* whose counts they are; 0 if they are those of all tasks */
};

static inline bool event_has_counts(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_ID;
}

void group_counts_init(struct group_counts *counts);
void group_counts_clear(struct group_counts *counts);

/* For a sample of task `tid`, whose event has counts. Its bytes must last while they are taken. */
void group_counts_begin(struct group_counts *counts, const struct perf_event_attr *attr,
			const struct raw_record *sample, int32_t tid);

/* The next event that is shown and has counted something; NULL after the last. */
const struct recorded_event *group_counts_next(struct group_counts *counts,
					       const struct header *header, uint64_t *weight);
