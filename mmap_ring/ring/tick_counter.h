/*
 * The pace of a ring tells how many ticks each of its samples stands for. A tick is one sample of
 * the starting rate. Times are nanoseconds. Collector thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct tick_counter {
	uint64_t tick;	     /* 0: every sample is one */
	bool weighs_time;    /* then a sample itself says how long it stands for */
	unsigned int timers; /* that a clock is split into, if more than one */
	uint64_t interval;   /* between two samples, from `since` on */
	uint64_t former_interval;
	uint64_t since;
	uint64_t rest; /* too little for a tick; carried over, so that the sum is exact */
};

static inline void tick_counter_change(struct tick_counter *ticks, uint64_t interval, uint64_t time)
{
	ticks->former_interval = ticks->interval;
	ticks->interval = interval;
	ticks->since = time;
}

/* Each of a clock's timers gives its part of the samples, and so of their weight, in whole ticks.
 */
static inline uint64_t tick_counter_weight(const struct tick_counter *ticks, uint64_t period)
{
	uint64_t round;

	if (ticks->timers <= 1)
		return period;
	round = ticks->tick * ticks->timers;
	return G_LIKELY(period < round + round / 2) ? ticks->tick
						    : (period + round / 2) / round * ticks->tick;
}

static inline uint32_t tick_counter_count(struct tick_counter *ticks, uint64_t time,
					  uint64_t weight)
{
	uint64_t span = time < ticks->since ? ticks->former_interval : ticks->interval;

	if (ticks->weighs_time)
		span = weight;
	if (G_LIKELY(span <= ticks->tick || !ticks->tick))
		return 1;
	span += ticks->rest;
	ticks->rest = span % ticks->tick;
	return MIN(span / ticks->tick, UINT8_MAX);
}
