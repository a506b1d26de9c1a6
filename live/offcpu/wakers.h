/*
 * Tells who has ended a wait, from the sample of sched:sched_waking. Only a target's stack is
 * unwound, and any other task gives just its name. Collector thread.
 */
#pragma once

#include "live/offcpu/wait_stack.h"

struct wakers {
	GHashTable *names; /* by tid, of those that the collector does not know */
};

void wakers_init(struct wakers *wakers);
void wakers_clear(struct wakers *wakers);

/* Call it once a slice, since names change and tids are reused. */
void wakers_forget(struct wakers *wakers);

void wakers_add(struct wakers *wakers, struct wait_stack *woken, struct sample_pipeline *pipeline,
		const struct record *waking, struct open_slice *draft, bool is_target);
