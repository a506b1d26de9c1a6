/*
 * The kernel counts the samples that did not fit into a ring, but not when it took them. They are
 * spread evenly over the time for which the ring was full, which after a stall is many slices.
 * Collector thread.
 */
#pragma once

#include "live/store/open_slice.h"

struct lost_samples {
	uint64_t count;
	uint64_t from;
	uint64_t to;
	uint16_t event; /* may be EVENT_ANY */
};

/* Moves to the draft's slice the part that is from before `end`. */
void lost_samples_add(struct lost_samples *lost, struct open_slice *draft, uint64_t end);

/* `waiting` holds struct lost_samples, for slices that are yet to close. */
void lost_samples_keep(GArray *waiting, const struct lost_samples *lost);
void lost_samples_add_waiting(GArray *waiting, struct open_slice *draft, uint64_t end);
