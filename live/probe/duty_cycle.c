#include "live/probe/duty_cycle.h"

#include <math.h>

#include "config/base/clock.h"

/* This much of the start of a run is free, and the bucket holds as much. */
#define GRACE (500 * NSEC_PER_MSEC)

#define ROUND (200 * NSEC_PER_MSEC)
#define WINDOW_MIN (2 * NSEC_PER_MSEC)
#define STEP_MIN (10 * NSEC_PER_MSEC)

/*
 * A probe that stays attached may overdraw the credit by this much before its round is cut short.
 */
#define OVERDRAFT (25 * NSEC_PER_MSEC)

/*
 * Windows shrink as the debt grows, and vanish at this much. If they reacted to a burst at once,
 * they would see less of the bursts than of the pauses, and the estimate would be too low.
 */
#define DEBT_MAX (250 * NSEC_PER_MSEC)

/* In each round without a window, the time expected of a close falls by this fraction. */
#define CLOSE_TIME_DECAY 32

#define for_each_probe(probe, duty)                        \
	for (struct duty_probe * (probe) = (duty)->probes; \
	     (probe) < (duty)->probes + (duty)->count; (probe)++)

void duty_init(struct duty *duty, double limit, unsigned int count, unsigned int cpus, uint64_t now)
{
	*duty = (struct duty){
		.limit = limit,
		.cpus = MAX(cpus, 1),
		.credit = GRACE,
		.free_until = now + GRACE,
		.round_end = now,
		.stepped_at = now,
		.count = count,
		.probes = g_new(struct duty_probe, count),
	};
	for_each_probe(probe, duty)
		*probe = (struct duty_probe){ .to = DUTY_NEVER,
					      .scale = 1,
					      .attached = true,
					      .opens_at = DUTY_NEVER,
					      .uncovered = now };
}

void duty_clear(struct duty *duty)
{
	g_free(duty->probes);
}

void duty_charge(struct duty *duty, struct duty_probe *probe, uint64_t cost)
{
	duty->credit -= (double)cost;
	probe->cost += cost;
}

void duty_charge_lingering(struct duty *duty, uint64_t cost)
{
	duty->credit -= (double)cost;
}

bool duty_may_linger(const struct duty *duty)
{
	return -duty->credit < (double)DEBT_MAX / 2;
}

/*
 * Up to this demand, a probe is never detached. Together, such probes use at most half the limit.
 */
static double cheap_demand(const struct duty *duty)
{
	return duty->limit / (2.0 * duty->count);
}

/* Accounts for the part of the window that has passed since the last step. */
static void pass_time(struct duty_probe *probe, uint64_t last, uint64_t now)
{
	uint64_t from = MAX(last, probe->from), to = MIN(now, probe->to);

	if (!probe->attached || from > now)
		return;
	probe->time_attached += now - from;
	if (to > from)
		probe->uncovered += (uint64_t)((double)(to - from) * probe->scale);
	probe->attached = now < probe->to;
}

static bool is_overdrawn(const struct duty *duty)
{
	for_each_probe(probe, duty)
		if (probe->attached && -duty->credit > (probe->limited ? DEBT_MAX : OVERDRAFT) &&
		    (double)probe->cost >
			    cheap_demand(duty) * (double)MAX(probe->time_attached, ROUND))
			return true;
	return false;
}

/* It rises at once and falls slowly, since a window can miss the bursts of a program. */
static void learn_demand(struct duty_probe *probe)
{
	double latest;

	if (probe->time_attached < WINDOW_MIN / 2)
		return;
	latest = (double)probe->cost / (double)probe->time_attached;
	probe->demand = probe->limited ? fmax(latest, (3 * probe->demand + latest) / 4) : latest;
	probe->cost = probe->time_attached = 0;
}

/* The most that one probe gets of `budget`, where those that need less have all that they need. */
static double fair_share(const struct duty *duty, double budget)
{
	double share = 0;

	for (unsigned int pass = 0; pass < duty->count; pass++) {
		double rest = budget;
		unsigned int wanting = 0;

		for_each_probe(probe, duty) {
			if (probe->demand > share)
				wanting++;
			else
				rest -= probe->demand;
		}
		if (!wanting)
			break;
		share = fmax(share, rest / wanting);
	}
	return share;
}

static void end_window(struct duty_probe *probe, uint64_t now)
{
	probe->to = MIN(probe->to, now);
	probe->attached = false;
}

static void plan_window(const struct duty *duty, struct duty_probe *probe, double part,
			uint64_t now)
{
	uint64_t round = duty->round_end - now, slots;
	/* A round has no window until the credit covers one that is worth the cost of detaching. */
	uint64_t shortest = MIN(WINDOW_MIN + probe->close_time, round);
	double shortest_cost = probe->demand * (double)(shortest + probe->close_time);

	probe->limited = part < 1;
	probe->opens_at = DUTY_NEVER;
	if (!probe->limited && probe->attached && !probe->must_reopen) {
		/* This round's hits also stand for any time that earlier windows missed. */
		probe->to = DUTY_NEVER;
		probe->scale =
			probe->scale == 1
				? 1
				: fmax(1, ((double)duty->round_end - (double)probe->uncovered) /
						  (double)round);
		if (probe->scale < 1.01) {
			probe->scale = 1;
			probe->uncovered = now;
		}
		return;
	}
	end_window(probe, now);
	probe->length = (uint64_t)(part * (double)round);
	if (!probe->limited) {
		probe->opens_at = now;
		return;
	}
	if (probe->length >= shortest + probe->close_time) {
		probe->length -= probe->close_time;
	} else if (duty->credit >= fmin(shortest_cost, GRACE)) {
		probe->length = shortest;
	} else {
		/*
		 * A close may be slow by chance, and other probes may never leave that much credit.
		 */
		probe->close_time -= probe->close_time / CLOSE_TIME_DECAY;
		return;
	}
	/* With equal slots, the ends of a round are watched as often as its middle. */
	slots = MAX((round + probe->length / 2) / probe->length, 2);
	probe->length = round / slots;
	probe->opens_at = now + probe->length * g_random_int_range(0, (int)slots);
}

static void begin_round(struct duty *duty, uint64_t now, uint64_t slice_end)
{
	uint64_t rest = slice_end > now + WINDOW_MIN ? slice_end - now : ROUND;
	uint64_t round = rest / MAX((rest + ROUND / 2) / ROUND, 1);
	double budget, share;

	/* A round is paid for ahead, and the one that is cut short gives back the rest. */
	duty->credit += duty->limit * ((double)(now + round) - (double)duty->round_end);
	duty->credit = fmin(duty->credit, GRACE + duty->limit * (double)round);
	duty->round_end = now + round;
	for_each_probe(probe, duty)
		learn_demand(probe);
	budget = duty->limit * (1 + (duty->credit - duty->limit * (double)round) / DEBT_MAX);
	share = fmax(fair_share(duty, budget), cheap_demand(duty));
	for_each_probe(probe, duty) {
		bool stays = probe->demand <= share || now < duty->free_until ||
			     (!probe->limited && duty->credit > duty->limit * (double)round);
		double part = budget > 0 ? share / probe->demand : 0;

		plan_window(duty, probe, stays ? 1 : part, now);
	}
}

void duty_step(struct duty *duty, uint64_t now, uint64_t slice_end)
{
	bool is_free = duty->stepped_at < duty->free_until;

	for_each_probe(probe, duty)
		pass_time(probe, duty->stepped_at, now);
	duty->stepped_at = now;
	if (is_free)
		duty->credit = fmax(duty->credit, 0);
	if (now >= duty->round_end || is_overdrawn(duty) || (is_free && now >= duty->free_until))
		begin_round(duty, now, slice_end);
}

void duty_open(struct duty *duty, struct duty_probe *probe, uint64_t now)
{
	uint64_t length = probe->limited ? probe->length : MAX(duty->round_end, now + 1) - now;

	probe->attached = true;
	probe->must_reopen = false;
	probe->opens_at = DUTY_NEVER;
	probe->from = now;
	probe->to = probe->limited ? now + length : DUTY_NEVER;
	probe->scale = fmax(1, ((double)duty->round_end - (double)probe->uncovered) /
				       (double)MAX(length, WINDOW_MIN / 2));
}

void duty_close(struct duty *duty, struct duty_probe *probe, uint64_t time)
{
	duty->credit -= probe->demand * (double)time;
	probe->close_time = time;
}

void duty_interrupt(struct duty *duty, struct duty_probe *probe, uint64_t now)
{
	end_window(probe, now);
	duty->credit -= duty->limit * (double)(MAX(duty->round_end, now) - now);
	duty->round_end = MIN(duty->round_end, now);
}

uint64_t duty_due(const struct duty *duty)
{
	uint64_t now = duty->stepped_at, due = duty->round_end;
	/* No sooner than this can the credit be used up. */
	uint64_t safe = MAX((uint64_t)fmax(duty->credit / duty->cpus, 0), STEP_MIN);

	if (now < duty->free_until)
		return MIN(due, duty->free_until);
	for_each_probe(probe, duty)
		due = MIN(due, probe->attached ? MIN(probe->to, now + safe) : probe->opens_at);
	return due;
}
