/*
 * A lane is the plans whose events write to the same rings: tracepoints that are sampled alike, or
 * one other event. So a flood of one kind cannot crowd out another, each ring has one layout, and
 * hundreds of tracepoints need no more rings than one. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/plan/plan.h"
#include "mmap_ring/read/roll.h"

struct lane {
	struct plan *plans; /* any of them tells the layout and the rate */
	unsigned int count;
	struct roll roll; /* empty but for tracepoints */
};

struct lanes {
	struct lane *list;
	unsigned int count;
	unsigned int plan_count;
};

void lanes_add(struct lanes *lanes, const struct plan *plan);
void lanes_clear(struct lanes *lanes);

/* The same lanes with stacks, as fallback_add_stacks() gives them. Clear also after a failure. */
bool lanes_add_stacks(struct lanes *standby, const struct lanes *lanes,
		      const struct settings *settings, GError **error);

/* All the rungs that the settings allow. One ladder serves the whole run. */
struct ladder lanes_ladder(const struct lanes *lanes);

/* The plan of the first event. Its scope and its tracking are those of the run. */
static inline const struct plan *lanes_lead(const struct lanes *lanes)
{
	return lanes->list->plans;
}
