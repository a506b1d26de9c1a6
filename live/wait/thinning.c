#include "live/wait/thinning.h"

#include "config/clock.h"

/* How much allowance can be saved up for a burst, and how much before a rest ends. */
#define SAVINGS NSEC_PER_SEC
#define CYCLE (100 * NSEC_PER_MSEC)

#define SHORTEST_TURN NSEC_PER_MSEC

/* A target of many threads takes as many system calls to rest: 2% of the time at most. */
#define REST_PER_EFFORT 100

void thinning_init(struct thinning *thinning, uint16_t event, uint64_t per_second, uint64_t now)
{
	*thinning = (struct thinning){
		.event = event,
		.allowance = (double)per_second / NSEC_PER_SEC,
		.credit = (double)per_second * SAVINGS / NSEC_PER_SEC,
		.stepped_at = now,
	};
}

static void settle_credit(struct thinning *thinning, uint64_t now)
{
	double span = (double)MAX(now - thinning->stepped_at, 1);
	double most = thinning->allowance * SAVINGS;
	double credit = thinning->credit + thinning->allowance * span - (double)thinning->taken;

	if (thinning->rested_at != UINT64_MAX)
		thinning->demand = (double)thinning->taken / span;
	thinning->credit = CLAMP(credit, -most, most);
	if (thinning->credit < 0.9 * most)
		thinning->pressed_at = now;
	thinning->taken = 0;
	thinning->stepped_at = now;
}

static void rest(struct thinning *thinning, struct sampler *sampler)
{
	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID), effort, earning;

	sampler_rest(sampler, thinning->event, true);
	effort = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
	earning = (uint64_t)(CYCLE - thinning->credit / thinning->allowance);
	/* By chance, so that turns do not keep meeting the same phase of a periodic load. */
	earning = (uint64_t)((double)earning * g_random_double_range(0.5, 1.5));
	thinning->rest_until = clock_now() + MAX(earning, effort * REST_PER_EFFORT);
	thinning->rested_at = UINT64_MAX;
}

uint64_t thinning_step(struct thinning *thinning, struct sampler *sampler, uint64_t now)
{
	bool resting = thinning->rested_at == UINT64_MAX;
	double turn;

	/* The machine pays for a stack that is dropped as it does for the target's. */
	if (thinning->event == EVENT_WAITS)
		thinning->taken += sampler_take_dropped_waits(sampler);
	settle_credit(thinning, now);
	if (resting && now >= thinning->rest_until) {
		sampler_rest(sampler, thinning->event, false);
		thinning->rested_at = now = clock_now();
	} else if (!resting && thinning->credit < thinning->allowance * CYCLE / 4) {
		rest(thinning, sampler);
	}
	if (thinning->rested_at == UINT64_MAX)
		return thinning->rest_until;
	if (thinning->demand <= thinning->allowance)
		return UINT64_MAX;
	turn = thinning->credit / thinning->demand;
	return now + (turn > SHORTEST_TURN ? (uint64_t)turn : SHORTEST_TURN);
}
