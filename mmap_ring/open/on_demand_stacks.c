#include "mmap_ring/open/on_demand_stacks.h"

#include <errno.h>

/* There are four debug registers, and each reserved breakpoint takes one more. */
#define MAX_RESERVED_BREAKPOINTS 2

static unsigned int count_breakpoints(const struct ring_groups *groups)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < groups->count; i++)
		count += groups->list[i].plans->event.type == PERF_TYPE_BREAKPOINT;
	return count;
}

/* Only the screen can ask for stacks later, and events on whole CPUs can wait until it does. */
struct reserved_events *on_demand_stacks_reserve(struct on_demand_stacks *on_demand,
						 const struct ring_groups *running)
{
	const struct plan *first = ring_groups_first_plan(running);

	if (first->settings->output.batch || first->settings->stacks.enabled ||
	    plan_is_cpu_wide(first) || count_breakpoints(running) > MAX_RESERVED_BREAKPOINTS ||
	    !ring_groups_add_stacks(&on_demand->groups, running, &on_demand->refusal))
		return NULL;
	on_demand->reserved.groups = &on_demand->groups;
	return &on_demand->reserved;
}

static bool check_reserved_events(const struct on_demand_stacks *on_demand, GError **error)
{
	int code = on_demand->reserved.failure;

	if (on_demand->refusal) {
		g_propagate_error(error, g_error_copy(on_demand->refusal));
		return false;
	}
	if (code == EMFILE)
		return errno_error(error, code,
				   "too many threads to keep stacks ready; start ktop with -g");
	if (code || !on_demand->reserved.groups)
		return errno_error(error, code, "no stacks were kept ready%s%s; start ktop with -g",
				   code ? ": " : "", code ? g_strerror(code) : "");
	return true;
}

bool on_demand_stacks_open(struct on_demand_stacks *on_demand, const struct ring_groups *running,
			   struct ring_reader *readers, GError **error)
{
	struct event_set *set = &on_demand->set;

	if (plan_is_cpu_wide(ring_groups_first_plan(running)))
		return ring_groups_add_stacks(&on_demand->groups, running, error) &&
		       cpu_rings_open(&set->rings, &on_demand->groups, readers, error) &&
		       perf_fds_open(&set->perf_fds, &set->rings, NULL, 0, error);
	return check_reserved_events(on_demand, error) &&
	       cpu_rings_open(&set->rings, &on_demand->groups, readers, error) &&
	       perf_fds_adopt(&set->perf_fds, &set->rings, &on_demand->reserved, error);
}

void on_demand_stacks_clear(struct on_demand_stacks *on_demand)
{
	reserved_events_close(&on_demand->reserved);
	event_set_close(&on_demand->set);
	g_clear_error(&on_demand->refusal);
	ring_groups_clear(&on_demand->groups);
}
