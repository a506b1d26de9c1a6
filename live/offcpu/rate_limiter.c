#include "live/offcpu/rate_limiter.h"

#include "config/base/clock.h"

/* How much allowance can be saved up for a burst, and how much must be before a pause ends. */
#define SAVINGS NSEC_PER_SEC
#define CYCLE (100 * NSEC_PER_MSEC)

#define SHORTEST_TURN NSEC_PER_MSEC

/* Pausing takes a system call for each thread of the target. This caps that at 2% of the time. */
#define PAUSE_PER_EFFORT 100

void rate_limiter_init(struct rate_limiter *limiter, uint16_t event, uint64_t per_second,
		       uint64_t now)
{
	*limiter = (struct rate_limiter){
		.event = event,
		.allowance = (double)per_second / NSEC_PER_SEC,
		.credit = (double)per_second * SAVINGS / NSEC_PER_SEC,
		.stepped_at = now,
	};
}

static void settle_credit(struct rate_limiter *limiter, uint64_t now)
{
	double span = (double)MAX(now - limiter->stepped_at, 1);
	double most = limiter->allowance * SAVINGS;
	double credit = limiter->credit + limiter->allowance * span - (double)limiter->taken;

	if (limiter->resumed_at != UINT64_MAX)
		limiter->demand = (double)limiter->taken / span;
	limiter->credit = CLAMP(credit, -most, most);
	if (limiter->credit < 0.9 * most)
		limiter->near_limit_at = now;
	limiter->taken = 0;
	limiter->stepped_at = now;
}

static void pause_event(struct rate_limiter *limiter, struct sampler *sampler)
{
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID), effort, earning;

	sampler_pause_event(sampler, limiter->event, true);
	effort = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	earning = (uint64_t)(CYCLE - limiter->credit / limiter->allowance);
	/* Random, so that the enabled periods do not keep meeting one phase of a periodic load. */
	earning = (uint64_t)((double)earning * g_random_double_range(0.5, 1.5));
	limiter->paused_until = clock_now() + MAX(earning, effort * PAUSE_PER_EFFORT);
	limiter->resumed_at = UINT64_MAX;
}

uint64_t rate_limiter_step(struct rate_limiter *limiter, struct sampler *sampler, uint64_t now)
{
	bool paused = limiter->resumed_at == UINT64_MAX;
	double turn;

	/* A stack that the task filter drops costs the machine as much as one that is kept. */
	if (limiter->event == EVENT_WAITS)
		limiter->taken += sampler_take_dropped_waits(sampler);
	settle_credit(limiter, now);
	if (paused && now >= limiter->paused_until) {
		sampler_pause_event(sampler, limiter->event, false);
		limiter->resumed_at = now = clock_now();
	} else if (!paused && limiter->credit < limiter->allowance * CYCLE / 4) {
		pause_event(limiter, sampler);
	}
	if (limiter->resumed_at == UINT64_MAX)
		return limiter->paused_until;
	if (limiter->demand <= limiter->allowance)
		return UINT64_MAX;
	turn = limiter->credit / limiter->demand;
	return now + (turn > SHORTEST_TURN ? (uint64_t)turn : SHORTEST_TURN);
}
