/* An arrival is a sample on its way through the intake. Collector thread. */
#pragma once

#include "live/collect/intake.h"

/* After this, samples stop waiting for an answer; and a failed one may be asked for again. */
#define PATIENCE NSEC_PER_SEC

/* A sample with what was known of its thread when it was taken. */
struct arrival {
	const struct record *record;
	struct label *label;
	struct address_space *space; /* NULL for a task without user memory */
	struct address_space *data;
	struct survey *survey;
	int32_t parent_pid;
	uint64_t program;
	struct open_slice *draft;
	struct module *awaited;
	struct wait_site *site;	     /* NULL unless it is a wait's */
	const struct stack *callers; /* of a wait, while it is counted: see stacker_callers() */
};

/* These ask the loaders for what the sample lacks. */
void arrival_request_modules(struct intake *intake, const struct arrival *arrival,
			     const struct stack *stack);
void arrival_request_table(struct intake *intake, const struct arrival *arrival,
			   struct module *module);

/* False if the sample had better wait for a JIT's map, and may. */
bool arrival_settle_jit_frames(struct intake *intake, const struct arrival *arrival,
			       struct stack *stack, bool may_wait);

/* These put it into its slice. In occasion.c. */
void arrival_count(struct intake *intake, const struct arrival *arrival, const struct stack *stack,
		   enum unwind_end end);
void arrival_log_switch(struct intake *intake, const struct arrival *arrival);
