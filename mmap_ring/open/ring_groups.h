/*
 * A ring group is the events that write to the same rings: either tracepoints with equal
 * attributes, or one other event. So a flood of one kind cannot crowd out another, each ring has
 * one record layout, and hundreds of tracepoints need no more rings than one. Main thread, then the
 * collector.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"
#include "mmap_ring/ring/tracepoint_demux.h"

struct ring_group {
	struct plan *plans; /* all have the same layout and rate */
	unsigned int count;
	struct tracepoint_demux demux; /* empty but for tracepoints */
};

struct ring_groups {
	struct ring_group *list;
	unsigned int count;
	unsigned int plan_count;
};

void ring_groups_add(struct ring_groups *groups, const struct plan *plan);
void ring_groups_clear(struct ring_groups *groups);

/* The same groups with stacks, from fallback_add_stacks(). Clear also after a failure. */
bool ring_groups_add_stacks(struct ring_groups *on_demand, const struct ring_groups *groups,
			    GError **error);

/* All the dump levels that the settings allow. The whole run shares them. */
struct dump_levels ring_groups_dump_levels(const struct ring_groups *groups);

/* The plan of the first event. Its scope and its tracking are those of the run. */
static inline const struct plan *ring_groups_first_plan(const struct ring_groups *groups)
{
	return groups->list->plans;
}
