/* An arrival is a sample on its way through the intake. Collector thread. */
#pragma once

#include "live/collect/sample.h"

/* After this, samples stop waiting for an answer; and a failed one may be asked for again. */
#define LOADER_TIMEOUT NSEC_PER_SEC

/* A sample with what was known of its thread when it was taken. */
struct arrival {
	const struct record *record;
	struct thread_identity *identity;
	struct address_space *space; /* NULL for a task without user memory */
	struct address_space *data;
	struct proc_snapshot *snapshot;
	int32_t parent_pid;
	uint64_t program;
	struct open_slice *draft;
	struct module *awaited;
	struct wait_stack *wait_stack; /* NULL unless it is a wait's */
	const struct stack *callers;   /* of a wait, while it is counted: see callchain_callers() */
};

/* These ask the loaders for what the sample lacks. */
void arrival_request_modules(struct sample_pipeline *pipeline, const struct arrival *arrival,
			     const struct stack *stack);
void arrival_request_table(struct sample_pipeline *pipeline, const struct arrival *arrival,
			   struct module *module);

/* False if the sample had better wait for a JIT's map, and may. */
bool arrival_rewrite_frames(struct sample_pipeline *pipeline, const struct arrival *arrival,
			    struct stack *stack, enum unwind_end *end, bool may_wait);

/* These put it into its slice. In occasion.c. */
void arrival_count(struct sample_pipeline *pipeline, const struct arrival *arrival,
		   const struct stack *stack, enum unwind_end end);
void arrival_log_switch(struct sample_pipeline *pipeline, const struct arrival *arrival);
