/*
 * A roster is the answer to "who": the weight of each process, thread or cgroup, with the function
 * that it spent most in. Processes that were short-lived share a row by command. Display thread.
 */
#pragma once

#include "live/query.h"

enum roster_level {
	ROSTER_PROCESSES,
	ROSTER_THREADS,
	ROSTER_CGROUPS,
	ROSTER_LEVEL_COUNT,
};

struct member {
	/*
	 * Its values name the task, and the hottest function by dso and symbol. A row that stands
	 * for several processes has no pid.
	 */
	struct row row;
	uint64_t hottest; /* the weight of that function */
	unsigned int processes;
	unsigned int threads; /* that have samples */
	bool short_lived;
};

/* The heaviest comes first. */
struct roster {
	struct totals totals;
	struct member *members;
	size_t count;
};

/* The query's sort keys do not matter. */
struct roster *query_roster(struct history *history, const struct query *query,
			    enum roster_level level);
void roster_free(struct roster *roster);
