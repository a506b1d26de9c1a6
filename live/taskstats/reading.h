/* One `struct taskstats`, decoded: a thread's totals since its birth. Any thread. */
#pragma once

#include "live/store/task_stats.h"

struct taskstats_reading {
	int32_t tid;
	int32_t pid; /* 0 before version 12 */
	int32_t parent;
	uint32_t uid; /* the real one */
	char comm[33];
	bool ends_process; /* in an exit record: it was the last thread */
	bool has_delays;   /* proof that delay accounting was on at its birth */
	bool has_schedule; /* the kernel fills in `runtime` and the wait for a CPU */
	uint64_t age;
	uint64_t runtime;
	uint64_t totals[COUNTER_RESIDENT];
};

/* False for a version that cannot be read. */
bool reading_decode(struct taskstats_reading *reading, const void *bytes, size_t size);

/*
 * Adds to the stats how much `now` exceeds `last`, and updates `last`. An exit record can arrive
 * after a later reading, so totals never go back.
 */
void reading_advance(struct taskstats_reading *last, const struct taskstats_reading *now,
		     struct task_stats *task_stats);
