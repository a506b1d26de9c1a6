/*
 * The slowest of the timed calls, over any number of ranges, and the oldest of those under way at
 * the end. Names are raw bytes from other programs: whoever shows one must escape it. Display
 * thread.
 */
#pragma once

#include "live/query/row_grouping.h"

struct slow_call {
	uint64_t duration;  /* so far, if it is under way */
	uint64_t wall_time; /* of its entry, in nanoseconds since 1970 */
	int32_t pid;
	int32_t tid;
	char *comm;
	char *arguments;
	GPtrArray *stack; /* names, the innermost first; the last may be the mark of its end */
};

/* Lists of struct slow_call *, the longest first. */
struct slow_calls {
	GPtrArray *returned;
	GPtrArray *under_way;
	uint32_t top_plain; /* the highest bucket that has a call without details */
};

struct slow_calls *slow_calls_new(void);
void slow_calls_free(struct slow_calls *calls);

/* Adds the query's range, which must follow the last. With `only`, just the calls of that row. */
void slow_calls_add(struct slow_calls *calls, struct history *history, const struct query *query,
		    const struct row *only);
