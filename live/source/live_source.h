/*
 * The pump is the collector thread: it sleeps until a ring fills, a loader answers or a slice ends,
 * moves the records through the collector, and posts the sealed slices to the display.
 */
#pragma once

#include "live/collect/stack_dump_growth.h"
#include "live/source/child_command.h"
#include "live/source/slice_sink.h"
#include "mmap_ring/sampler.h"

#define DETACHED_MAX 8

struct live_source {
	struct slice_sink *sink;
	struct sampler *sampler;
	const struct command *command; /* or NULL */
	struct overhead *overhead;     /* NULL without probes */
	struct dump_growth growth;
	struct dump_counts counts;
	uint64_t lost_before; /* a loss of tracking that the drain has yet to reach, or 0 */
	uint64_t active_at;   /* by any record but a sample that could be counted at once */

	atomic_uint cpus; /* online at the end of the last slice; 0: not known */

	/* What is in force now: a dwarf dump grows, and the rate falls, when stacks get cut. */
	_Atomic uint64_t frequency; /* 0 with a fixed period */
	_Atomic uint32_t dump_size; /* 0 without dwarf stacks */
	atomic_bool dump_can_grow;

	/* The programs that the kernel has detached, each told once; and a line for the screen. */
	char detached[DETACHED_MAX][COMM_SIZE];
	unsigned int detached_count;
	char *_Atomic detached_notice; /* set once; the session frees it */

	/* Stacks for a run without them. One of the answers is set once, and the outbox rung. */
	atomic_bool stacks_asked; /* then ring the inbox */
	_Atomic uint64_t stacks_since;
	char *_Atomic stacks_refusal; /* the session frees it */
};

/* Turns the events on, and then begins the run's time. Main thread, before live_source_run(). */
void live_source_start(struct live_source *live);

/* Runs until the session is over. */
void *live_source_run(void *argument);
