/*
 * The intake turns a sample into frames and adds it to a slice. It never fails and never waits. A
 * sample that needs a survey or an unwind table is parked, with its process's space of that
 * moment; past a bound on bytes or on time, it is counted with what is known. Collector thread.
 */
#pragma once

#include "live/store/open_slice.h"
#include "live/store/stack_interner.h"
#include "live/track/cgroups.h"
#include "live/track/kernel_tracker.h"
#include "live/track/load_requests.h"

struct sample_pipeline {
	bool recorded; /* the pids are not those of this machine's tasks */
	struct tasks *tasks;
	struct load_requests *requests;
	struct interner interner;
	struct cgroups cgroups;
	struct kernel_tracker *kernel;
	struct runtimes *runtimes;
	const struct event_decoders *decoders; /* may be NULL */
	struct cpu_time *cpu_time;	       /* likewise */
	struct callchain_builder *callchain;
	GQueue parked;
	size_t parked_bytes;
	uint64_t user_stacks;  /* how many were counted, ever */
	uint64_t cut_by_dump;  /* and how many of them a larger dump would have lengthened */
	uint64_t stacks_since; /* a module requested before this came without its unwind table */
	uint64_t now;	       /* set by the collector at each step */
};

void pipeline_init(struct sample_pipeline *pipeline, const struct settings *settings,
		   struct tasks *tasks, struct load_requests *requests);
void pipeline_clear(struct sample_pipeline *pipeline);

void pipeline_sample(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft);

struct wait_stack;

/* The same for the sample of a wait, which resolves the site and is not counted. */
void pipeline_wait_stack(struct sample_pipeline *pipeline, const struct record *record,
			 struct open_slice *draft, struct wait_stack *wait_stack);

/* The thread's index in the current epoch, which must have room. `cgroup` is an id, or 0. */
uint32_t pipeline_intern_task(struct sample_pipeline *pipeline, struct thread_identity *identity,
			      uint64_t cgroup, uint64_t time);

/* Only for a slice with a log. */
void pipeline_switch(struct sample_pipeline *pipeline, const struct record *record,
		     struct open_slice *draft);

/* Counts the parked samples that can go on, and those of `overdue` whether they can or not. */
void pipeline_retry(struct sample_pipeline *pipeline, const struct open_slice *overdue);

/* Has /proc read for a survey, which may be NULL, unless that has been asked for already. */
void pipeline_request_snapshot(struct sample_pipeline *pipeline, struct proc_snapshot *snapshot);
