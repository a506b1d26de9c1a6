/*
 * The intake turns a sample into frames and adds it to a slice. It never fails and never waits. A
 * sample that needs a survey or an unwind table is parked, with its process's space of that
 * moment; past a bound on bytes or on time, it is counted with what is known. Collector thread.
 */
#pragma once

#include "live/store/open_slice.h"
#include "live/store/stack_interner.h"
#include "live/track/cgroups.h"
#include "live/track/jit_watch.h"
#include "live/track/kernel_watch.h"
#include "live/track/requests.h"

struct intake {
	bool recorded; /* the pids are not those of this machine's tasks */
	struct tasks *tasks;
	struct requests *requests;
	struct interner interner;
	struct cgroups cgroups;
	struct kernel_watch *kernel;
	struct jit_watch *jit;
	const struct topics *topics; /* may be NULL */
	struct cpu_time *cpu_time;   /* likewise */
	struct stacker *stacker;
	GQueue parked;
	size_t parked_bytes;
	uint64_t user_stacks;  /* how many were counted, ever */
	uint64_t cut_by_dump;  /* and how many of them a larger dump would have lengthened */
	uint64_t stacks_since; /* a module requested before this came without its unwind table */
	uint64_t now;	       /* set by the collector at each step */
};

void intake_init(struct intake *intake, const struct settings *settings, struct tasks *tasks,
		 struct requests *requests);
void intake_clear(struct intake *intake);

void intake_sample(struct intake *intake, const struct record *record, struct open_slice *draft);

struct wait_site;

/* The same for the sample of a wait, which resolves the site and is not counted. */
void intake_site(struct intake *intake, const struct record *record, struct open_slice *draft,
		 struct wait_site *site);

/* The thread's index in the current epoch, which must have room. `cgroup` is an id, or 0. */
uint32_t intake_intern_task(struct intake *intake, struct label *label, uint64_t cgroup,
			    uint64_t time);

/* Only for a slice with a log. */
void intake_switch(struct intake *intake, const struct record *record, struct open_slice *draft);

/* Counts the parked samples that can go on, and those of `overdue` whether they can or not. */
void intake_retry(struct intake *intake, const struct open_slice *overdue);

/* Has /proc read for a survey, which may be NULL, unless that has been asked for already. */
void intake_request_survey(struct intake *intake, struct survey *survey);
