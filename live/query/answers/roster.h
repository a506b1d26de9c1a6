/*
 * A roster is the answer to "who": the weight of each process, thread or cgroup, with the function
 * that it spent most in and its account. Processes that were short-lived share a row by command.
 * Display thread.
 */
#pragma once

#include "live/query/query.h"
#include "live/taskstats/account.h"

enum roster_level {
	ROSTER_PROCESSES,
	ROSTER_THREADS,
	ROSTER_CGROUPS,
	ROSTER_LEVEL_COUNT,
};

struct member {
	/*
	 * Its values name the task, and the hottest function by dso and symbol. A row that stands
	 * for several processes has no pid, and one without samples has no function.
	 */
	struct row row;
	uint64_t hottest; /* the weight of that function */
	unsigned int processes;
	unsigned int threads; /* that ran */
	bool short_lived;
	struct account account;
};

/* The heaviest comes first. */
struct roster {
	struct totals totals;
	struct member *members;
	size_t count;
	uint64_t accounted; /* nanoseconds that the accounts cover */
	unsigned int gaps;  /* in them: a bit for each enum account_gap */
};

/* The query's sort keys do not matter. */
struct roster *query_roster(struct history *history, const struct query *query,
			    enum roster_level level);
void roster_free(struct roster *roster);

/* A roll call makes one roster of several ranges, for a report on more than the history holds. */
struct roll_call *roll_call_new(const struct query *query, enum roster_level level);
void roll_call_add(struct roll_call *call, struct history *history, uint64_t from, uint64_t to);

/* Frees the roll call. */
struct roster *roll_call_finish(struct roll_call *call);
