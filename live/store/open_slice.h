/*
 * The slice that the collector is still filling. It adds each sample to the entry with the same
 * stack, task, CPU and payload, and begins a new list of entries whenever the epoch changes.
 * Collector thread.
 */
#pragma once

#include "live/store/slice.h"

struct open_slice {
	struct slice *slice;
	struct epoch *epoch; /* of the entries below */
	GArray *entries;
	uint32_t *firsts;	/* by stack: its first entry, if the entry there has that stack */
	struct index_map index; /* of the entries that are not first */
	struct index_map bases; /* with a payload: a number for the rest of the key */
	uint32_t base_count;
	struct index_map with_payload; /* by that number and the payload */
	unsigned int parked;	       /* samples that belong here, and wait to be unwound */
	bool flat;
};

struct open_slice *open_slice_new(void);
void open_slice_free(struct open_slice *open);

/* The struct is used for one slice after another, to keep its memory. */
void open_slice_begin(struct open_slice *open, uint64_t start, uint64_t end);
void open_slice_add(struct open_slice *open, struct epoch *epoch, const struct entry *sample);
/* Only for a slice with a log. `epoch` is NULL for an event that refers to none. */
void open_slice_log(struct open_slice *open, struct epoch *epoch, struct trace_event traced);

struct slice *open_slice_seal(struct open_slice *open);
