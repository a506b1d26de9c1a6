/* The timeline is how much was sampled at each moment of the history. Display thread. */
#pragma once

#include "live/query/query.h"

struct timeline {
	struct history *history; /* that it is of */
	unsigned int event;
	uint64_t from; /* where the oldest slice starts */
	uint64_t to;
	uint64_t resolution; /* slices are summed up in steps of this, if it is above a second */
	bool shortened;	     /* older slices have been dropped */
	GArray *has_samples; /* by event, a bool: it has samples in the history */
	GArray *points;	     /* oldest first */
	char *filter;	     /* tells the filter in force from any other; NULL for none */
	uint64_t filtered_until; /* the points that end by then have that filter's loads */
};

/* One slice. */
struct timeline_point {
	uint64_t start;
	uint64_t end;
	int64_t wall_time; /* at its end; 0 if it is not known */
	/* CPU time, the weight of waits, or else samples at the starting rate; each a second. */
	double load;
	double unfiltered; /* the load of all but the idle task */
};

/* The samples that a view shows. */
struct timeline_filter {
	struct query query; /* its zoom and filter, and the keys that are searched */
	const char *search; /* "" for none */
	bool (*matches)(const struct row *row, const char *search);
	bool in_callers; /* a match in any frame counts */
};

/* It is empty, with `to` 0, for a history that is. */
struct timeline *timeline_new(struct history *history, unsigned int event);
void timeline_free(struct timeline *timeline);

/* Whether a history that is read newest first has grown since. It takes NULL. */
bool timeline_lacks_start(const struct timeline *timeline);

/* Takes over the filtered loads of the history's previous timeline, but for the last seconds. */
void timeline_inherit(struct timeline *timeline, const struct timeline *previous);

/* Sets the loads. It scans only the slices that it has not seen with this filter. */
void timeline_apply_filter(struct timeline *timeline, const struct timeline_filter *filter);

/* The latest of the points with the highest load; NULL if none has any. */
const struct timeline_point *timeline_find_busiest(const struct timeline *timeline);
