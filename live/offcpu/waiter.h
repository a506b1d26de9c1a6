/*
 * A waiter is one thread as its switches show it, and turns its time into pieces of slices. For
 * the two files that make up the waits. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/offcpu/rate_limiter.h"
#include "live/offcpu/stack_reservoir.h"

/* Past this, a wait that goes on borrows no stack: it may be the one that never ends. */
#define LONG_WAIT (50 * NSEC_PER_MSEC)

struct wait_tracker {
	struct collector *collector;
	const struct sampling *sampling;
	GHashTable *waiters; /* by tid */
	GQueue stackless;    /* the waiters whose wait has no sample, oldest first */
	GArray *wanted;	     /* or NULL */
	struct module *blank;
	struct rate_limiter stacks;
	struct rate_limiter wakings;
	unsigned int reservoir_room;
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
	struct thread_identity *identity;
	uint64_t cgroup; /* as last sampled */
	enum waiter_state state;
	uint16_t cpu;
	bool preempted;
	bool has_switched; /* the kernel has told of some switch of its */
	bool counted;	   /* this wait is in some slice's count */
	uint64_t since;	   /* it has been in this state */
	uint64_t settled;  /* its time up to here is in the slices */
	uint64_t woken;	   /* 0: not yet */
	int64_t unsampled; /* time on the CPU, less that of the clock's samples */
	struct wait_stack
		*wait_stack; /* of this wait, or of the one that is about to begin; or NULL */
	struct wait_stack *blank;
	struct stack_reservoir *reservoir; /* only while samples are thinned */
	GList link;			   /* among the stackless, if it has data */
};

struct waiter *waiter_new(struct thread_identity *identity);
void waiter_free(struct wait_tracker *waits, struct waiter *waiter);

/* Follows a change of the thread's name. */
void waiter_set_identity(struct waiter *waiter, struct thread_identity *identity);

/* Sends a sample on its way to become the waiter's site. */
void waiter_take_sample(struct wait_tracker *waits, struct waiter *waiter,
			const struct record *sample);

/* Counts nothing: call waiter_settle() first. A site is kept only for a wait that begins. */
void waiter_enter(struct wait_tracker *waits, struct waiter *waiter, enum waiter_state state,
		  uint64_t time);

/* Adds its time up to `time` to the slices. `over`: the wait ends there. */
void waiter_settle(struct wait_tracker *waits, struct waiter *waiter, uint64_t time, bool over);

/* Adds to wall time what the clock has missed, but for `slack` that it may still sample. */
void waiter_settle_clock(struct wait_tracker *waits, struct waiter *waiter, uint64_t time,
			 uint64_t slack);

void waiter_leave_stackless(struct wait_tracker *waits, struct waiter *waiter);

/* Whether samples are being thinned, or lately were, or soon may be. */
static inline bool waits_are_rate_limited(const struct wait_tracker *waits, uint64_t time)
{
	uint64_t near_limit_at = MAX(waits->stacks.near_limit_at, waits->wakings.near_limit_at);

	return near_limit_at && time < near_limit_at + 10 * NSEC_PER_SEC;
}
