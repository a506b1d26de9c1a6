/*
 * Chooses the size of the user stack dump (PERF_SAMPLE_STACK_USER) from the sampler's levels. It
 * goes up while stacks get cut. Only a virtual machine's stacks tell that a smaller dump would not
 * do, so without them it tries one now and then, and backs off after each try that fails. It only
 * decides; the live source applies the level. Collector thread.
 */
#pragma once

#include <stdbool.h>

#include "mmap_ring/open/dump_levels.h"

/* Running totals. */
struct dump_counts {
	uint64_t stacks;
	uint64_t cut;	     /* stacks that a larger dump would have lengthened */
	uint64_t cut_in_vm;  /* those of them that a virtual machine has */
	uint64_t deep_in_vm; /* a virtual machine's stacks that the level below would cut */
	uint64_t ticks;
	uint64_t occurrences; /* dumps of events with a period of 1; not in `ticks` */
	uint64_t lost;
	uint64_t exits; /* of tasks that had events of their own */
};

struct dump_growth {
	const struct dump_levels *dump_levels;
	unsigned int level;
	const char *reason; /* for the last move */
	uint64_t moved_at;
	uint64_t needed_at; /* when this level was last seen to be needed */
	bool settling;	    /* samples of the former level are still being counted */
	bool trying;	    /* the last move was down */
	bool blocked;	    /* the next level would do harm */
	uint64_t backoff;
	uint64_t barred_until; /* no step up before this */
	uint64_t window_start;
	bool first_window;	   /* on this level */
	struct dump_counts before; /* the totals at that time */
};

void dump_growth_init(struct dump_growth *growth, const struct dump_levels *dump_levels,
		      uint64_t now);

/* `backlog`: some samples have yet to be unwound. Returns whether `level` has changed. */
bool dump_growth_step(struct dump_growth *growth, const struct dump_counts *totals, bool backlog,
		      uint64_t now);

/* Whether cut stacks would lead to a larger dump. */
bool dump_growth_can_grow(const struct dump_growth *growth);
