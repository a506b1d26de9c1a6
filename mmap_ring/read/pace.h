/*
 * The pace of a ring tells how many ticks each of its samples stands for. A tick is one sample of
 * the starting rate. Times are nanoseconds. Collector thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pace {
	uint64_t tick;	     /* 0: every sample is one */
	bool weighs_time;    /* then a sample itself says how long it stands for */
	unsigned int timers; /* that a clock is split into, if more than one */
	uint64_t interval;   /* between two samples, from `since` on */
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

/* Each of a clock's timers gives its part of the samples, and so of their weight, in whole ticks.
 */
static inline uint64_t pace_weight(const struct pace *pace, uint64_t period)
{
	uint64_t round;

	if (pace->timers <= 1)
		return period;
	round = pace->tick * pace->timers;
	return G_LIKELY(period < round + round / 2) ? pace->tick
						    : (period + round / 2) / round * pace->tick;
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
