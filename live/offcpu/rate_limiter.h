/*
 * A token bucket that bounds what an event costs, however often it occurs. The event has an
 * allowance of samples a second, and is paused whenever that is used up. Pausing by time, rather
 * than taking every nth sample, also works for inherited events and cannot fall in step with a
 * program's loop. Collector thread.
 */
#pragma once

#include "mmap_ring/sampler.h"

struct rate_limiter {
	uint16_t event;
	double allowance; /* samples a nanosecond */
	double credit;	  /* in samples */
	double demand;	  /* samples a nanosecond, when it last ran */
	uint64_t taken;	  /* since the last step; the caller adds to it */
	uint64_t stepped_at;
	uint64_t near_limit_at; /* when a pause was last near, or in progress */
	uint64_t resumed_at;	/* when the last pause ended; UINT64_MAX during one */
	uint64_t paused_until;
};

void rate_limiter_init(struct rate_limiter *limiter, uint16_t event, uint64_t per_second,
		       uint64_t now);

/* Call it after a drain up to `now`. Returns when to call it again, at the latest. */
uint64_t rate_limiter_step(struct rate_limiter *limiter, struct sampler *sampler, uint64_t now);
