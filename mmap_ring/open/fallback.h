/*
 * Finds the best plan that this kernel accepts from this user. It drops features until try_open()
 * succeeds, and then restores each one that was not the cause. Main thread.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"

struct fallback_request {
	const struct settings *settings;
	const struct machine *machine;
	const struct event *event;
	const struct plan
		*first; /* the run's first plan, whose scope and tracking stand; or NULL */
	bool named;	/* it is not the default event */
	bool alone;	/* it is the run's only event */
	bool filtered;	/* see plan_make_filtered() */
};

/* What was given up goes to g_info(), or to g_message() if the user had asked for it. */
bool fallback_find_plan(struct plan *plan, const struct fallback_request *request, GError **error);

/* Like plan_add_stacks(), but it also tries the result on the kernel. Main or collector thread. */
bool fallback_add_stacks(struct plan *plan, GError **error);

/* One line on what the plan misses for lack of privilege, and how to get it; or NULL. */
const char *fallback_shortfall(const struct plan *plan);
