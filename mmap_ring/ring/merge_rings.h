/*
 * Reads many rings as one stream in time order, because an mmap on one CPU changes what a sample on
 * another CPU means. Collector thread.
 *
 * The timestamps that it hands out never decrease. The kernel's do, by microseconds, when an
 * interrupt overtakes a writer. Such a record gets the time of the one before it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "mmap_ring/ring/bpf_output.h"
#include "mmap_ring/ring/decode_record.h"
#include "mmap_ring/ring/lost_records.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/ring/tracepoint_demux.h"

/*
 * Counts how many ticks each sample of a ring stands for. A tick is one sample at the starting
 * rate, so a sample at a slower dump level is several. Times are nanoseconds.
 */
struct tick_counter {
	uint64_t tick;	     /* 0: every sample is one */
	bool weighs_time;    /* then a sample itself says how long it stands for */
	unsigned int timers; /* that a clock is split into, if more than one */
	uint64_t interval;   /* between two samples, from `since` on */
	uint64_t former_interval;
	uint64_t since;
	uint64_t rest; /* too little for a tick; carried over, so that the sum is exact */
};

static inline void tick_counter_change(struct tick_counter *ticks, uint64_t interval, uint64_t time)
{
	ticks->former_interval = ticks->interval;
	ticks->interval = interval;
	ticks->since = time;
}

/* Each timer of a split clock takes its part of the samples, so its weight is in whole ticks. */
static inline uint64_t tick_counter_weight(const struct tick_counter *ticks, uint64_t period)
{
	uint64_t round;

	if (ticks->timers <= 1)
		return period;
	round = ticks->tick * ticks->timers;
	return G_LIKELY(period < round + round / 2) ? ticks->tick
						    : (period + round / 2) / round * ticks->tick;
}

static inline uint32_t tick_counter_count(struct tick_counter *ticks, uint64_t time,
					  uint64_t weight)
{
	uint64_t span = time < ticks->since ? ticks->former_interval : ticks->interval;

	if (ticks->weighs_time)
		span = weight;
	if (G_LIKELY(span <= ticks->tick || !ticks->tick))
		return 1;
	span += ticks->rest;
	ticks->rest = span % ticks->tick;
	return MIN(span / ticks->tick, UINT8_MAX);
}

/* A ring, and what it takes to read it. */
struct ring_reader {
	struct ring ring; /* not mapped before its CPU has come online */
	struct record_layout layout;
	struct losses losses;
	struct tick_counter ticks;
	enum record_kind loss; /* what a record that is missing from this ring counts as */
	uint32_t cpu;
	uint16_t event; /* the event of its records; EVENT_ANY if it is shared */
	const struct tracepoint_demux *demux; /* for tracepoints, else NULL */
	bool counts_once;		      /* a sample weighs 1, whatever its tracepoint adds */
	uint64_t last_time;		      /* of the last record that was taken from it */
	struct bpf_output *output;	      /* NULL unless a BPF program writes to it */
	/*
	 * The kernel tells of a loss only once the ring has room again. With `tells_gaps`, a loss
	 * of no samples comes in its place in time, wherever records may be missing until
	 * `full_until`.
	 */
	bool tells_gaps;
	uint64_t full_at; /* the head when the ring was last seen full, or 0 */
	/* Outside these times, another ring has the samples that count. */
	uint64_t from;
	uint64_t until; /* 0: no end */
};

struct merge;

/* Of two records with the same time, that of the earlier reader comes first. */
struct merge *merge_new(struct ring_reader *readers, unsigned int count);
void merge_free(struct merge *merge);

/* Adds the next `count` readers of the same array. The merge may be reallocated. */
struct merge *merge_extend(struct merge *merge, unsigned int count);

/* Hands over the records from before `until` that the rings hold at the call. */
void merge_drain(struct merge *merge, uint64_t until, record_handler *handle, void *context);

/* Hands over a loss of so many samples of one event. */
void merge_report_loss(struct merge *merge, const struct ring_reader *reader, uint16_t event,
		       uint64_t count, record_handler *handle, void *context);

/* The same for samples that the kernel has dropped although the ring had room. */
void merge_report_drops(struct merge *merge, const struct ring_reader *reader, uint64_t count,
			record_handler *handle, void *context);

/* The samples that wait in a ring with BPF output. */
struct period_sum merge_sum_unread(struct merge *merge, const struct ring_reader *reader);

/* Reports what is new in `total`, the sum of PERF_FORMAT_LOST over a ring's events. */
void merge_count_losses(struct merge *merge, struct ring_reader *reader, uint64_t total,
			record_handler *handle, void *context);
