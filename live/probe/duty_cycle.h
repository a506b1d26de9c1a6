/*
 * The duty cycle of probes: when each is attached, so that together they cost no more than a limit.
 *
 * Cost is paid from a token bucket. While that has credit, every probe stays attached. Once it is
 * empty, time is cut into rounds, and a costly probe is attached for one window of each. The window
 * lies at a random place, so it cannot fall in step with the program, and a hit in it stands for
 * all of its round. Cheap probes stay attached throughout.
 *
 * This is only arithmetic, on nanoseconds. Collector thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DUTY_NEVER UINT64_MAX

struct duty_probe {
	/* Hits from `from` to before `to` count, each as `scale` hits. */
	uint64_t from;
	uint64_t to;
	double scale;

	bool attached;
	bool limited;	    /* it is attached for only a part of this round */
	bool must_reopen;   /* the caller sets it to force a detach soon */
	uint64_t opens_at;  /* the next window; DUTY_NEVER if this round has none */
	uint64_t length;    /* of that window */
	uint64_t uncovered; /* the time from here on has no hits that stand for it yet */
	double demand;	    /* its cost while attached; 1 for one core */
	uint64_t cost;	    /* in this round */
	uint64_t time_attached;
	uint64_t close_time; /* how long detaching it is expected to block its targets */
};

struct duty {
	double limit; /* 1 for one core */
	unsigned int cpus;
	double credit;
	uint64_t free_until;
	uint64_t round_end;
	uint64_t stepped_at;
	unsigned int count;
	struct duty_probe *probes;
};

/* All probes start attached. */
void duty_init(struct duty *duty, double limit, unsigned int count, unsigned int cpus,
	       uint64_t now);
void duty_clear(struct duty *duty);

void duty_charge(struct duty *duty, struct duty_probe *probe, uint64_t cost);

/*
 * After a window, the returns of timed calls are still awaited, or long calls would never be seen.
 * That is paid for apart from the probe's demand, and may go on for as long as the second says.
 */
void duty_charge_lingering(struct duty *duty, uint64_t cost);
bool duty_may_linger(const struct duty *duty);

/*
 * Call it once the hits up to `now` are counted and charged. Rounds end with the slices.
 * Afterwards, detach each probe that is not `attached`, and attach those whose `opens_at` has come.
 */
void duty_step(struct duty *duty, uint64_t now, uint64_t slice_end);

/* The probe has been attached, and sees all hits from `now` on. */
void duty_open(struct duty *duty, struct duty_probe *probe, uint64_t now);

/* The probe has been detached, which blocked the tasks that hit it for `time`. */
void duty_close(struct duty *duty, struct duty_probe *probe, uint64_t time);

/* Ends the probe's window early, and the round with it. */
void duty_interrupt(struct duty *duty, struct duty_probe *probe, uint64_t now);

/* When to step again. */
uint64_t duty_due(const struct duty *duty);
