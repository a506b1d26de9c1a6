/*
 * A slice is the exact sum of the samples in a stretch of time: a second at most, unless it was
 * read from a stored profile. The collector fills an open slice and seals it. From then on it
 * belongs to the display thread.
 */
#pragma once

#include <glib.h>

#include "config/base/index_map.h"
#include "live/store/epoch.h"
#include "live/store/task_stats.h"
#include "live/store/trace_event.h"
#include "mmap_ring/sampled_event.h"

/*
 * Tells which reasons for blocking count as idle for this wait: see live/offcpu/idle_classifier.h.
 * Recordings hold these numbers.
 */
enum idle_class {
	IDLE_CLASS_NEVER = 0,  /* none: the user chose the task */
	IDLE_CLASS_ACTIVE = 1, /* only a kernel thread's waiting for work */
	IDLE_CLASS_QUIET = 2,  /* all but a disk, a page fault, a lock and a futex */
	IDLE_CLASS_PARKED = 3, /* a futex too, since it is known to be no mutex */
};

/* Samples that agree in all but their time. */
struct entry {
	uint64_t weight;
	uint64_t cpu_time; /* 0 unless the event tells it; set after sealing */
	uint32_t samples;
	uint32_t stack;
	uint16_t task;
	uint16_t cpu;
	uint16_t payload;
	uint8_t end : 6;	/* enum unwind_end */
	uint8_t idle_class : 2; /* enum idle_class; set after sealing */
	uint8_t ticks;		/* of each sample */
};

/* The part of a slice that refers to one epoch. */
struct epoch_samples {
	struct epoch *epoch;
	struct epoch_fill fill;
	struct entry *entries;
	uint32_t count;
	bool flat; /* no stacks were taken, so `end` says nothing */
};

struct cpu_usage {
	uint64_t busy; /* clock ticks, of all CPUs */
	uint64_t all;
	uint64_t own; /* ktop's nanoseconds */

	/* Ticks that only a live run has. The first are part of `busy`. */
	uint64_t kernel;
	uint64_t iowait;
	uint64_t steal;
};

static inline void cpu_usage_add(struct cpu_usage *sum, const struct cpu_usage *usage)
{
	sum->busy += usage->busy;
	sum->all += usage->all;
	sum->kernel += usage->kernel;
	sum->iowait += usage->iowait;
	sum->steal += usage->steal;
	sum->own += usage->own;
}

/* What a slice has of one event. */
struct event_counts {
	uint64_t samples;
	uint64_t task_weight; /* outside the idle task */
	uint64_t task_ticks;  /* samples of the starting rate, outside the idle task */
	uint64_t task_cpu_time;
	uint64_t lost;
	uint64_t dropped; /* of the lost: by the kernel, for the sake of a BPF walker */
	uint64_t throttled;
	uint64_t unwatched; /* nanoseconds with a probe disabled; samples are scaled up */
	uint64_t thinned;   /* waits among the samples whose stacks were not taken */
	uint64_t idle;	    /* nanoseconds of idle waits that a recording has left out */
};

void event_counts_add(struct event_counts *sum, const struct event_counts *counts);

struct slice {
	uint64_t start;
	uint64_t end;
	int64_t extra_span; /* its span less (end - start); only stored profiles have any */
	int64_t wall_time;  /* at its end */
	GArray *events;	    /* struct event_counts, up to the last event that has any */
	struct event_counts unattributed; /* losses that may have been of any event */
	uint64_t lost_tracking;
	uint64_t exits;
	/* The sampled command began in it, and ran to its end in it. A sum of slices has counts. */
	uint64_t command_starts;
	uint64_t command_ends;
	struct cpu_usage usage;
	uint64_t epoch_growth; /* bytes that the epochs grew by while it was open */
	GArray *by_epoch;
	struct task_stats_batch *task_stats; /* the display adds them; or NULL */
	GArray *log;			     /* struct trace_event; NULL unless the run is traced */
	uint32_t traced;		     /* how many of them have been printed */
};

struct slice *slice_new(uint64_t start, uint64_t end);
void slice_free(struct slice *slice);

static inline struct epoch_samples *slice_epoch_samples(const struct slice *slice, size_t index)
{
	return &g_array_index(slice->by_epoch, struct epoch_samples, index);
}

/* The time that its samples were taken in; 0 if that is not known. */
static inline uint64_t slice_span(const struct slice *slice)
{
	return slice->end - slice->start + slice->extra_span;
}

static inline void slice_set_span(struct slice *slice, uint64_t span)
{
	slice->extra_span = (int64_t)(span - (slice->end - slice->start));
}

/* Adds the entries for the epoch of `model`, and joins equal ones. It empties `entries`. */
void slice_add_epoch_samples(struct slice *slice, const struct epoch_samples *model,
			     GArray *entries, struct index_map *scratch);

/* For a slice that was filled from its end, so that each epoch meets its like in a sum. */
void slice_reverse_epochs(struct slice *slice);

/* Extends `sum` by a later slice: by its span and its counts, and not its samples. */
void slice_add_figures(struct slice *sum, const struct slice *slice);

/* Sums a list's slices from `first` to before `end`. They must have no task stats or logs. */
struct slice *slice_sum(const GList *first, const GList *end);

/* For the collector to add to. `event` may be EVENT_ANY. */
static inline struct event_counts *slice_counts(struct slice *slice, uint16_t event)
{
	if (G_UNLIKELY(event >= slice->events->len)) {
		if (event == EVENT_ANY)
			return &slice->unattributed;
		g_array_set_size(slice->events, event + 1);
	}
	return &g_array_index(slice->events, struct event_counts, event);
}

/* With the losses that may have been the event's. */
struct event_counts slice_read_counts(const struct slice *slice, uint16_t event);

/* Without its epochs. */
uint64_t slice_bytes(const struct slice *slice);

static inline uint64_t slice_cost(const struct slice *slice)
{
	return slice_bytes(slice) + slice->epoch_growth;
}

/* Samples that waited to be unwound have joined the log late. Equal times keep their order. */
void slice_sort_log(struct slice *slice);

/* The events that the rest of the log stands for, lost ones too. */
uint64_t slice_count_untraced(const struct slice *slice);

/* Gives up the samples to save memory, and counts them as lost. */
void slice_drop_samples(struct slice *slice);
