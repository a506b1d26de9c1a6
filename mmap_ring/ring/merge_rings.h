/*
 * The merge reads many rings as one stream in time order, since an mmap on one CPU changes what a
 * sample on another means. Collector thread.
 *
 * The times that it hands out never go back. The kernel's do, by microseconds, when an interrupt
 * overtakes a writer; such a record gets the time of the one before it.
 */
#pragma once

#include "mmap_ring/ring/decode_record.h"
#include "mmap_ring/ring/lost_records.h"
#include "mmap_ring/ring/ring.h"
#include "mmap_ring/ring/tick_counter.h"
#include "mmap_ring/ring/tracepoint_demux.h"

/* A ring, and what it takes to read it. */
struct ring_reader {
	struct ring ring; /* not mapped before its CPU has come online */
	struct record_layout layout;
	struct losses losses;
	struct tick_counter ticks;
	enum record_kind loss; /* what a record that is missing from this ring counts as */
	uint32_t cpu;
	uint16_t event; /* whose its records are; EVENT_ANY where events share it */
	const struct tracepoint_demux *demux; /* for tracepoints, else NULL */
	bool counts_once;		      /* a sample weighs 1, whatever its tracepoint adds */
	uint64_t last_time;		      /* of the last record that was taken from it */
	/* Outside these times, another ring has the samples that count. */
	uint64_t from;
	uint64_t until; /* 0: no end */
};

struct merge;

/* Of two records with the same time, that of the earlier source comes first. */
struct merge *merge_new(struct ring_reader *readers, unsigned int count);
void merge_free(struct merge *merge);

/* Takes in more of the same array of sources. The merge may move. */
struct merge *merge_extend(struct merge *merge, unsigned int count);

/* Hands over the records from before `until` that the rings hold at the call. */
void merge_drain(struct merge *merge, uint64_t until, record_handler *handle, void *context);

/* Hands over a loss of so many samples of one event. */
void merge_report_loss(struct merge *merge, const struct ring_reader *reader, uint16_t event,
		       uint64_t count, record_handler *handle, void *context);

/* Hands over what is new in `total`, the sum of the loss counters of a source's events. */
void merge_count_losses(struct merge *merge, struct ring_reader *reader, uint64_t total,
			record_handler *handle, void *context);
