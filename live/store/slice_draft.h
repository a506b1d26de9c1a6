/*
 * A draft is a slice that is still open. It joins each sample with the entry that agrees with it,
 * and begins a tally whenever the epoch changes. Collector thread.
 */
#pragma once

#include "live/store/slice.h"

struct slice_draft {
	struct slice *slice;
	struct epoch *epoch; /* of the entries below */
	GArray *entries;
	uint32_t *firsts;	/* by stack: its first entry, if the entry there has that stack */
	struct index_map index; /* of the entries that are not first */
	struct index_map stems; /* for those with a detail: a number for all the rest of one */
	uint32_t stem_count;
	struct index_map detailed; /* by that number and the detail */
	unsigned int parked;	   /* samples that belong here and still wait */
	bool flat;
};

struct slice_draft *slice_draft_new(void);
void slice_draft_free(struct slice_draft *draft);

/* A draft is used again and again, to keep its memory. */
void slice_draft_begin(struct slice_draft *draft, uint64_t start, uint64_t end);
void slice_draft_add(struct slice_draft *draft, struct epoch *epoch, const struct entry *sample);
/* Only for a slice with a log. `epoch` is NULL for an incident that refers to none. */
void slice_draft_log(struct slice_draft *draft, struct epoch *epoch, struct incident incident);

struct slice *slice_draft_seal(struct slice_draft *draft);
