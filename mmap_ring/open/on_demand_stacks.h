/*
 * A second event set, with stacks, for a run that started without -g and whose user asks for stacks
 * on the screen. The kernel cannot add stacks to an open event, so new events with their own rings
 * take over. Each starts a fresh period, so on average half a sample is missed for each CPU or
 * running thread. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/event_set.h"

/* It starts as all zeros. */
struct on_demand_stacks {
	struct ring_groups groups;
	struct reserved_events reserved;
	GError *refusal;      /* why no events could be reserved; or NULL */
	struct event_set set; /* empty until it is opened */
};

/* The events to reserve along with those of the `running` groups, or NULL. */
struct reserved_events *on_demand_stacks_reserve(struct on_demand_stacks *on_demand,
						 const struct ring_groups *running);
/* Its events start disabled. After a failure, close the event set and the reserved events. */
bool on_demand_stacks_open(struct on_demand_stacks *on_demand, const struct ring_groups *running,
			   struct ring_reader *readers, GError **error);
void on_demand_stacks_clear(struct on_demand_stacks *on_demand);
