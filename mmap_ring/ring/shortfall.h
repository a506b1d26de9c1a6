/*
 * Counts the samples that the kernel drops without a record. It does so to an event with a BPF
 * program while the CPU is in another such program or in a map's system call: see
 * bpf_overflow_handler(). The event counts on meanwhile, and so gets ahead of the periods of its
 * samples. Collector thread.
 */
#pragma once

#include "mmap_ring/record.h"

struct period_sum {
	uint64_t samples;
	uint64_t periods;
	uint64_t longest;
};

/*
 * A clock on tasks or a cgroup also gets ahead by what each switch takes, and by each task's
 * unfinished period. There a drop is told by its gap: the thread's next sample is late by whole
 * periods. A gap from a switch has that length only by chance.
 */
struct sample_gaps {
	struct {
		int32_t tid;
		uint64_t time;
	} last[2]; /* of ordinary events, and of supplements */
	uint64_t late;
	uint64_t in_step; /* of the late */
	uint64_t skipped; /* periods, in those */
};

enum shortfall_kind {
	SHORTFALL_COUNTER, /* the kernel may adapt its period */
	SHORTFALL_CLOCK,
	SHORTFALL_SWITCHED_CLOCK,
};

/* Of one ring. */
struct shortfall {
	struct period_sum seen;	  /* read since the last step */
	struct period_sum unread; /* in the ring at that step */
	uint64_t counted;	  /* by the ring's events, up to that step */
	struct sample_gaps gaps;  /* since that step */
	bool comparable;
};

static inline void period_sum_add(struct period_sum *sum, uint64_t period)
{
	sum->samples++;
	sum->periods += period;
	sum->longest = period > sum->longest ? period : sum->longest;
}

/* For when something else explains a difference, such as an overflow. The next step finds none. */
static inline void shortfall_restart(struct shortfall *shortfall)
{
	shortfall->comparable = false;
}

void shortfall_add_sample(struct shortfall *shortfall, const struct record *sample);

/*
 * How many samples have been dropped since the last step. `slack` is how many periods may have been
 * begun and not finished.
 */
uint64_t shortfall_step(struct shortfall *shortfall, uint64_t counted, struct period_sum unread,
			enum shortfall_kind kind, uint64_t slack);
