/*
 * The resource table sums up the cheap figures of a range: those of the machine, of each cgroup
 * limit and of each process. They come with the task stats, so session_names_pending() tells
 * whether some are still to come. A recording has none. Display thread.
 */
#pragma once

#include "live/store/resources.h"

struct history;

struct process_row {
	struct process_resources total; /* with the last names and levels */
	unsigned int readings;		/* slices in which it ran */
	unsigned int rises;		/* those in which its anonymous memory grew */
	unsigned int falls;

	/* Of its cgroup and those above: the one that was hit most, else the tightest; or NULL. */
	const struct cgroup_limit *limits[LIMIT_KIND_COUNT];
};

struct resource_table {
	uint64_t span; /* 0 without any figures */

	/* Of all CPUs' time, 0 to 1. `kernel` is part of `busy`, and the other two are not. */
	double busy;
	double kernel;
	double iowait;
	double steal;

	struct machine_resources machine;
	struct cgroup_limit *limits;
	size_t limit_count;
	struct process_row *processes; /* by runtime, the most first */
	size_t process_count;
};

/* Of the slices that end after `from`, and no later than `to`. Never NULL. */
struct resource_table *query_resources(const struct history *history, uint64_t from, uint64_t to);
void resource_table_free(struct resource_table *table);

/* NULL if it did not run. */
const struct process_row *resource_table_find(const struct resource_table *table, int32_t pid);

/* Of the time, 0 to 1; 0 if unknown. */
static inline double pressure_share(const struct pressure *pressure, enum pressure_kind kind)
{
	return pressure->span ? MIN((double)pressure->stalled[kind] / (double)pressure->span, 1)
			      : 0;
}

static inline double quota_cores(const struct cgroup_limit *quota)
{
	return (double)quota->limit / (double)quota->period;
}

/* The part of the time, 0 to 1, for which a CPU quota held its cgroup back. */
double quota_throttled_share(const struct cgroup_limit *quota);
