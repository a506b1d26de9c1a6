/*
 * The collector turns records into sealed slices. It is a set of step functions, which a source
 * calls on the collector thread, or a test calls directly. It looks up no name and never blocks.
 */
#pragma once

#include "live/collect/sample.h"
#include "live/collect/slice_schedule.h"

/*
 * A record filter sees live records before the collector does, and follows the life of the slices.
 * Off-CPU time and the limit on probes' overhead are filters. All but filter() and free() may be
 * NULL.
 */
struct record_filter_ops {
	/*
	 * Returns the record, a changed copy that is valid until the next call, or NULL to drop it.
	 */
	const struct record *(*filter)(void *state, const struct record *record);
	/* All records up to `time` have been handled. */
	void (*drained)(void *state, uint64_t time);
	/* After a drain, while the run goes on. Returns the latest time to call it again. */
	uint64_t (*poll)(void *state, uint64_t now);
	/* The open slice ends at `time`. */
	void (*close_slice)(void *state, uint64_t time);
	/* The slice has its final entries, and is about to go to the display. */
	void (*seal_slice)(void *state, struct slice *slice);
	/* Samples have stacks from `now` on. */
	void (*start_stacks)(void *state, uint64_t now);
	/* The run is over, so no slice may be held back any longer. */
	void (*finish)(void *state);
	void (*free)(void *state);
};

struct collector {
	const struct settings *settings;
	struct schedule schedule;
	struct load_requests *requests;
	struct tasks tasks;
	struct sample_pipeline pipeline;
	struct record_filter *filters;

	struct open_slice *open;
	GQueue closed; /* slices that wait for their parked samples, oldest first */
	struct open_slice *spare;
	GArray *lost;		 /* struct lost_samples, for slices that are yet to close */
	uint64_t interned_bytes; /* by the end of the last slice */
	uint64_t next_sweep;
	unsigned int sweeps;
	bool records_lost; /* /proc must be read again for every process */
	bool filtered; /* CPU-wide events are filtered by task, so no exit cuts a period short */
	bool flat;     /* samples come without stacks */
};

/* `local`: the records come from the running kernel. */
struct collector *collector_new(const struct settings *settings,
				const struct stack_settings *stacks, struct load_requests *requests,
				uint64_t start, bool local);
void collector_free(struct collector *collector);

/* Replaces the schedule, and moves the first slice to its start. */
void collector_set_schedule(struct collector *collector, struct schedule schedule);

/* Takes over `state`. The filter runs before those that were added earlier. */
void collector_add_filter(struct collector *collector, const struct record_filter_ops *ops,
			  void *state);

/* Each of these calls the operation of the same name on every filter. */
const struct record *collector_filter(struct collector *collector, const struct record *record);
void collector_drained(struct collector *collector, uint64_t time);
uint64_t collector_poll(struct collector *collector, uint64_t now);
void collector_finish(struct collector *collector);

/* A record_handler, for records that have passed the filters. Samples go to the open slice. */
void collector_handle(void *context, const struct record *record);

/* Samples have stacks from the open slice on, which must still be empty. */
void collector_start_stacks(struct collector *collector);

/* Counts in the open slice the lost samples from before `end` that no slice has yet. */
void collector_flush_losses(struct collector *collector, uint64_t end);

/* Where the open slice ends. */
uint64_t collector_slice_end(const struct collector *collector);

/* Ends the open slice at `time`, and opens the next. */
void collector_close_slice(struct collector *collector, uint64_t time);

/* Seals the oldest closed slice, if none of its samples is parked or it ended before `overdue`. */
struct slice *collector_take_slice(struct collector *collector, uint64_t overdue);
