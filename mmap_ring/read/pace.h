/*
 * The pace of a ring tells how many ticks each of its samples stands for. A tick is one sample of
 * the starting rate. Times are nanoseconds. Collector thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pace {
	uint64_t tick;	   /* 0: every sample is one */
	bool weighs_time;  /* then a sample itself says how long it stands for */
	uint64_t interval; /* between two samples, from `since` on */
	uint64_t former_interval;
	uint64_t since;
	uint64_t rest; /* too little for a tick; carried over, so that the sum is exact */
};

static inline void pace_change(struct pace *pace, uint64_t interval, uint64_t time)
{
	pace->former_interval = pace->interval;
	pace->interval = interval;
	pace->since = time;
}

static inline uint32_t pace_ticks(struct pace *pace, uint64_t time, uint64_t weight)
{
	uint64_t span = time < pace->since ? pace->former_interval : pace->interval;

	if (pace->weighs_time)
		span = weight;
	if (G_LIKELY(span <= pace->tick || !pace->tick))
		return 1;
	span += pace->rest;
	pace->rest = span % pace->tick;
	return MIN(span / pace->tick, UINT8_MAX);
}
