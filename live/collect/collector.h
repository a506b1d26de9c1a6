/*
 * The collector turns records into sealed slices. It is a set of step functions, driven by the
 * pump on the collector thread, or by a test. It looks up no name and waits for nothing.
 */
#pragma once

#include "live/collect/sample.h"
#include "live/collect/slice_schedule.h"
#include "live/cputime/cpu_meter.h"

struct collector {
	const struct settings *settings;
	struct schedule schedule;
	struct load_requests *requests;
	struct tasks tasks;
	struct sample_pipeline pipeline;
	struct wait_tracker *waits;		   /* with --off-cpu, else NULL */
	struct blocked_at_start *blocked_at_start; /* likewise */
	struct cpu_meter meter;
	struct open_slice *open;
	GQueue closed; /* drafts that wait for parked samples, oldest first */
	struct open_slice *spare;
	GArray *lost;		 /* struct lost_samples, for slices that are yet to close */
	uint64_t interned_bytes; /* by the end of the last slice */
	uint64_t next_sweep;
	unsigned int sweeps;
	bool records_lost;
	bool filtered; /* the events are on CPUs, so no exit cuts a period short */
	bool flat;     /* samples come without stacks */
};

struct collector *collector_new(const struct settings *settings, struct load_requests *requests,
				uint64_t start);
void collector_free(struct collector *collector);

/* Moves the start of the run, and of its first slice. */
void collector_start_at(struct collector *collector, uint64_t start);

struct sampler;
struct sampling;

/* Once the run has started. `sampler` is NULL for a recording. */
void collector_start_cpu_time(struct collector *collector, const struct sampling *sampling,
			      struct sampler *sampler);

/* Samples have stacks from the open slice on, which must still be empty. */
void collector_start_stacks(struct collector *collector);

/* A record_handler. Samples go to the open slice. */
void collector_handle(void *context, const struct record *record);

/* Where the open slice ends. */
uint64_t collector_slice_end(const struct collector *collector);

/* Ends the open slice at `time`, and opens the next. */
void collector_close_slice(struct collector *collector, uint64_t time);

/* The oldest closed slice, once no sample of it is parked or it ended before `overdue`. */
struct slice *collector_take_slice(struct collector *collector, uint64_t overdue);
