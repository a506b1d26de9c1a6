/*
 * The sample pipeline turns a sample into a stack of frames and adds it to a slice. It never fails
 * and never blocks. Collector thread.
 *
 * A sample that needs something from a worker thread (a /proc snapshot, an unwind table, a JIT map)
 * is parked: copied aside with its process's address space of that moment. Its slice is not sealed
 * meanwhile. Past a limit on bytes or time, the sample is counted with what is known.
 */
#pragma once

#include "live/store/open_slice.h"
#include "live/store/stack_interner.h"
#include "live/track/cgroups.h"
#include "live/track/kernel_tracker.h"
#include "live/track/load_requests.h"
#include "symbols/unwind/unwind.h"

/* A sample, with what was known of its thread when it was taken. */
struct sample_ctx {
	const struct record *record;
	struct sample_pipeline *pipeline;
	struct open_slice *draft;
	const struct sample_ops *ops;
	void *owner; /* for the ops */

	struct thread_identity *identity;
	struct address_space *space; /* NULL for a task without user memory */
	struct address_space *data;  /* its data mappings; NULL without --mem */
	struct proc_snapshot *snapshot;
	int32_t parent_pid;
	uint64_t program;
	struct module *awaited; /* whose unwind table the last attempt lacked */
	uint64_t awaited_round; /* see struct runtime_sample */
	bool stepped;		/* a runtime took part in the last attempt */
	bool deep_in_vm;	/* and found frames past the pipeline's `smaller_dump` */

	/* Set by sample_unwind(). The stack is valid until the next sample is unwound. */
	const struct stack *stack;
	enum unwind_end end;

	const struct perf_branch_entry *branch; /* set by a decoder that counts one, for --trace */
};

/* What to do with a sample once its thread's name, mappings and cgroup are known. */
struct sample_ops {
	/* If `may_wait`, it may return false to have the sample parked and be called again. */
	bool (*finish)(struct sample_ctx *ctx, bool may_wait);
	/* Called once, when the pipeline is done with the sample. May be NULL. */
	void (*release)(void *owner);
	bool waits;    /* the sample is the start of a wait */
	bool prepares; /* see pipeline_prepare() */
};

struct sample_pipeline {
	struct tasks *tasks;
	struct load_requests *requests;
	struct interner interner;
	struct cgroups cgroups;
	struct kernel_tracker *kernel;
	struct callchain_builder *callchain;
	struct runtimes *runtimes; /* the frame passes: JIT maps, Go and other runtimes */
	struct cpu_time *cpu_time; /* may be NULL */

	/* Calls sample_add_entry() for what a sample stands for. Without it, each counts once. */
	void (*decode)(const void *decoders, const struct sample_ctx *ctx);
	const void *decoders;

	GQueue parked;
	size_t parked_bytes;
	uint64_t parked_at;    /* when a sample last was, other than as a routine */
	uint64_t user_stacks;  /* running total of the stacks with user frames */
	uint64_t cut_by_dump;  /* and of those that a larger stack dump would have lengthened */
	uint64_t cut_in_vm;    /* and of those among them that a virtual machine has */
	uint64_t deep_in_vm;   /* of a virtual machine's stacks that `smaller_dump` would cut */
	uint32_t smaller_dump; /* the next size down, or 0; the source sets it */
	uint64_t stacks_since; /* modules requested before this were loaded without unwind tables */
	uint64_t now;	       /* the source sets it at each step */
};

void pipeline_init(struct sample_pipeline *pipeline, const struct stack_settings *stacks,
		   struct tasks *tasks, struct load_requests *requests);
void pipeline_clear(struct sample_pipeline *pipeline);

/* Unwinds a sample and counts it in `draft`. */
void pipeline_sample(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft);

/* Adds a context switch to the slice's trace log, which must exist. */
void pipeline_switch(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft);

/*
 * Has the runtimes get ready for a process. Until they are, a sample that counts nothing is parked.
 */
void pipeline_prepare(struct sample_pipeline *pipeline, int32_t pid, struct open_slice *draft);

/* For a record filter that has its own use for a sample, as off-CPU has for the stack of a wait. */
void pipeline_submit(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft, const struct sample_ops *ops, void *owner);

/* Finishes the parked samples that can go on, and those of `overdue` whether they can or not. */
void pipeline_retry(struct sample_pipeline *pipeline, const struct open_slice *overdue);

/* When a sample last met a process or code that was new, or had changed; or 0. */
uint64_t pipeline_changed_at(const struct sample_pipeline *pipeline);

/* Has a worker read /proc for the snapshot, unless that is under way or done. Accepts NULL. */
void pipeline_request_snapshot(struct sample_pipeline *pipeline, struct proc_snapshot *snapshot);

/* The thread's index in the current epoch, which must have room. `cgroup` is an id, or 0. */
uint32_t pipeline_intern_task(struct sample_pipeline *pipeline, struct thread_identity *identity,
			      uint64_t cgroup, uint64_t time);

/* Builds the stack and runs the frame passes on it. False if the sample should be parked. */
bool sample_unwind(struct sample_ctx *ctx, bool may_wait);

/* The same for the innermost user frames, as many as fit in `callers`. See callchain_callers(). */
bool sample_unwind_callers(struct sample_ctx *ctx, struct stack *callers, bool may_wait);

/* The frame for an address in the kernel or the sample's process. Its symbols get loaded. */
struct frame sample_frame_at(const struct sample_ctx *ctx, uint64_t address, bool kernel);

/* Counts the sample under any stack. `payload` may be NULL; its event is filled in here. */
void sample_add_entry(const struct sample_ctx *ctx, struct payload *payload,
		      const struct stack *stack, uint64_t weight);

/* The bytes that a sample points to. The second copies them to `room`, and points it there. */
size_t sample_data_size(const struct sample_record *sample);
void sample_move_data(struct sample_record *sample, uint64_t *room);

static inline bool address_is_kernel(uint64_t address)
{
	return address > INT64_MAX;
}
