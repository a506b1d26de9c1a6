/*
 * The interner adds stacks, frames, tasks and payloads to the current epoch, each only once, and
 * starts the next epoch when that one is full. Collector thread.
 *
 * A node is found by a 96-bit hash of its whole path, under a secret seed, so a known stack costs
 * one cache miss however deep it is. At a million new paths a second, two would share a hash once
 * in 10^10 years.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/store/epoch.h"
#include "symbols/unwind/unwind.h"

struct interner {
	struct epoch *epoch;
	uint64_t serial;     /* of that epoch; never 0 */
	uint64_t past_bytes; /* of all earlier epochs */
	struct path *paths;  /* open addressing, at most half full */
	uint32_t path_mask;
	uint64_t seeds[2];
	struct path *prefixes; /* of the stack being added */
	uint64_t *keys;	       /* of its frames */
	struct index_map modules;
	struct index_map frames;
	GHashTable *payloads;	       /* to their indexes */
	struct index_map cgroup_tasks; /* by task and cgroup */
};

void interner_init(struct interner *interner);
void interner_clear(struct interner *interner);

void interner_next_epoch(struct interner *interner);

/* Starts the next epoch unless this one can take the stack, its task and a payload. */
void interner_make_room(struct interner *interner, const struct stack *stack);

uint32_t interner_add_stack(struct interner *interner, const struct stack *stack);
uint32_t interner_add_frame(struct interner *interner, struct frame frame);
uint32_t interner_add_task(struct interner *interner, const struct task *task);

uint32_t interner_add_payload(struct interner *interner, const struct payload *payload);

/* Returns a copy of the task that is in the cgroup with that id. */
uint32_t interner_task_in_cgroup(struct interner *interner, uint32_t task, uint64_t id,
				 const char *cgroup);
