/* The timeline is how much was sampled at each moment of the history. Display thread. */
#pragma once

#include "live/query/query.h"

struct timeline {
	uint64_t from; /* where the oldest slice starts */
	uint64_t to;
	uint64_t resolution; /* slices are summed up in steps of this, if it is above a second */
	uint64_t busiest;    /* where the busiest slice ends */
	bool shortened;	     /* older slices have been dropped */
	GArray *has_samples; /* by event, a bool: it has samples in the history */
	GArray *points;	     /* oldest first */
};

/* One slice. */
struct timeline_point {
	uint64_t start;
	uint64_t end;
	/* Samples a second at the starting rate, outside the idle task; for waits, their weight. */
	double load;
};

/* It is empty, with `to` 0, for a history that is. */
struct timeline *timeline_new(const struct history *history, unsigned int event);
void timeline_free(struct timeline *timeline);
