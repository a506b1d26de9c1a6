/*
 * The standby is a second rig, with stacks, for a run that began without them and may be asked for
 * them later. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/event_set.h"

/* It starts as all zeros. */
struct on_demand_stacks {
	struct ring_groups groups;
	struct reserved_events reserved;
	GError *refusal;      /* of the plans for the spares */
	struct event_set set; /* empty until it is opened */
};

/* The spares to open along with the events of the `running` lanes, or NULL. */
struct reserved_events *on_demand_stacks_reserve(struct on_demand_stacks *on_demand,
						 const struct ring_groups *running);
/* Its events start disabled. Close the rig and the spares after a failure. */
bool on_demand_stacks_open(struct on_demand_stacks *on_demand, const struct ring_groups *running,
			   struct ring_reader *readers, GError **error);
void on_demand_stacks_clear(struct on_demand_stacks *on_demand);
