/* The interner fills epochs, so that each holds a stack once. Collector thread. */
#pragma once

#include "live/index_map.h"
#include "live/store/epoch.h"
#include "symbols/unwind/unwind.h"

struct interner {
	struct epoch *epoch;
	uint64_t serial;    /* of that epoch; never 0 */
	struct edge *edges; /* (parent, frame) to node */
	uint32_t edge_mask;
	struct index_map modules;
	struct index_map frames;
	struct index_map placed_tasks; /* by task and cgroup */
};

void interner_init(struct interner *interner);
void interner_clear(struct interner *interner);

void interner_next_epoch(struct interner *interner);

/* Starts the next epoch unless this one can take the stack and its task. */
void interner_make_room(struct interner *interner, const struct stack *stack);

uint32_t interner_add_stack(struct interner *interner, const struct stack *stack);
uint32_t interner_add_task(struct interner *interner, int32_t pid, int32_t tid, const char *comm);

/* The same task, in the cgroup of that id. */
uint32_t interner_place_task(struct interner *interner, uint32_t task, uint64_t id,
			     const char *cgroup);
