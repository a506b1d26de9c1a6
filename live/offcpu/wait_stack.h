/*
 * Where one thread waited. This stack outlives its sample, since the length of a wait is known only
 * later and may span slices and epochs. While its sample is parked, it defers the time that it has
 * for each slice, and keeps those slices from being sealed. A GRcBox. Collector thread.
 */
#pragma once

#include "live/collect/sample.h"
#include "live/events/wait_payload.h"

/* The part of a wait that lies in one slice and one state. */
struct wait_piece {
	struct open_slice *draft;
	uint64_t time; /* of its start */
	uint64_t weight;
	uint32_t waits; /* how many waits begin with this piece */
	uint16_t cpu;
	uint16_t event;
	enum wait_state state;
};

struct wait_stack {
	struct thread_identity *identity;
	uint64_t cgroup;
	struct module *blank; /* if it has no sample: its one frame */
	bool flat;	      /* it was taken without its callers */
	bool walked;	      /* its sample had a walker's record */
	bool walk_asked;      /* it had none, so its thread is to be read again */
	enum unwind_end end;
	struct stack stack;	      /* empty until it is resolved */
	struct wait_payload *payload; /* of its blocked time */
	GArray *deferred;	      /* struct wait_piece; or NULL */

	char waker[WAKER_NAME_SIZE]; /* empty until the wait has one */
	struct stack waker_stack;
	bool awaits_waker; /* the waker's sample is parked */

	/* Caches its indexes in the current epoch. A payload is interned when first needed. */
	uint64_t epoch_serial;
	uint64_t slice_start; /* the task is looked up once a slice, since its names can change */
	uint32_t node;
	uint16_t task;
	uint16_t payloads[WAIT_STATE_COUNT];
};

/* The module of the frame for waits without a sample. It has a name, so it causes no warning. */
struct module *no_stack_module_new(void);

struct wait_stack *wait_stack_new(struct thread_identity *identity, uint64_t cgroup);

/* Both take NULL. */
struct wait_stack *wait_stack_ref(struct wait_stack *wait_stack);
void wait_stack_unref(struct wait_stack *wait_stack);

/* The same as a sample's release(). */
void wait_stack_release(void *wait_stack);

/* The time that is counted from now on, or was deferred for it, has this waker. */
void wait_stack_set_waker(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
			  const char *name, const struct stack *callers);

/* Sends the sample through the pipeline, to give the stack its frames now or later. */
void wait_stack_submit(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
		       const struct record *sample, struct open_slice *draft);

void wait_stack_count(struct wait_stack *wait_stack, struct sample_pipeline *pipeline,
		      const struct wait_piece *piece);
