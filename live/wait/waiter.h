/*
 * A waiter is one thread as its switches show it, and turns its time into pieces of slices. For
 * the two files that make up the waits. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/wait/likeness.h"
#include "live/wait/thinning.h"

/* Past this, a wait that goes on borrows no stack: it may be the one that never ends. */
#define LONG_WAIT (50 * NSEC_PER_MSEC)

struct waits {
	struct collector *collector;
	const struct sampling *sampling;
	GHashTable *waiters; /* by tid */
	GQueue stackless;    /* the waiters whose wait has no sample, oldest first */
	GArray *questions;   /* or NULL */
	struct module *blank;
	struct thinning stacks;
	struct thinning wakings;
	unsigned int likeness_room;
	int32_t own_pid;
	uint64_t known_since; /* every switch from then on has been seen */

	/* Where a clock's samples are made up to the exact time on the CPU; else NULL. */
	const struct sampled_event *wall;
	uint64_t clock_period;
};

enum waiter_state {
	WAITER_UNKNOWN,
	WAITER_BORN, /* it has yet to run, and perhaps is no target */
	WAITER_RUNNING,
	WAITER_AWAY, /* on a CPU or in a cgroup that is no target */
	WAITER_WAITING,
};

struct waiter {
	struct label *label;
	uint64_t cgroup; /* as last sampled */
	enum waiter_state state;
	uint16_t cpu;
	bool preempted;
	bool heard;		/* the kernel has told of some switch of its */
	bool counted;		/* this wait is in some slice's count */
	uint64_t since;		/* it has been in this state */
	uint64_t settled;	/* its time up to here is in the slices */
	uint64_t woken;		/* 0: not yet */
	int64_t unsampled;	/* time on the CPU, less that of the clock's samples */
	struct wait_site *site; /* of this wait, or of the one that is about to begin; or NULL */
	struct wait_site *blank;
	struct likeness *likeness; /* only while samples are thinned */
	GList link;		   /* among the stackless, if it has data */
};

struct waiter *waiter_new(struct label *label);
void waiter_free(struct waits *waits, struct waiter *waiter);

/* Follows a change of the thread's name. */
void waiter_relabel(struct waiter *waiter, struct label *label);

/* Sends a sample on its way to become the waiter's site. */
void waiter_take_sample(struct waits *waits, struct waiter *waiter, const struct record *sample);

/* Counts nothing: call waiter_settle() first. A site is kept only for a wait that begins. */
void waiter_enter(struct waits *waits, struct waiter *waiter, enum waiter_state state,
		  uint64_t time);

/* Adds its time up to `time` to the slices. `over`: the wait ends there. */
void waiter_settle(struct waits *waits, struct waiter *waiter, uint64_t time, bool over);

/* Adds to wall time what the clock has missed, but for `slack` that it may still sample. */
void waiter_settle_clock(struct waits *waits, struct waiter *waiter, uint64_t time, uint64_t slack);

void waiter_leave_stackless(struct waits *waits, struct waiter *waiter);

/* Whether samples are being thinned, or lately were, or soon may be. */
static inline bool waits_are_pressed(const struct waits *waits, uint64_t time)
{
	uint64_t pressed_at = MAX(waits->stacks.pressed_at, waits->wakings.pressed_at);

	return pressed_at && time < pressed_at + 10 * NSEC_PER_SEC;
}
