/*
 * Counts the samples that the kernel drops without a record. It does so to an event with a BPF
 * program while the CPU is in another such program or in a map's system call: see
 * bpf_overflow_handler(). The event counts on meanwhile, and so gets ahead of the periods of its
 * samples. Collector thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct period_sum {
	uint64_t samples;
	uint64_t periods;
	uint64_t longest;
};

/* Of one ring. */
struct shortfall {
	struct period_sum seen;	  /* read since the last step */
	struct period_sum unread; /* in the ring at that step */
	uint64_t counted;	  /* by the ring's events, up to that step */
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

/*
 * How many samples have been dropped since the last step. `steady`: the kernel does not adapt the
 * period. `slack`: how many periods may have been begun and not finished.
 */
uint64_t shortfall_step(struct shortfall *shortfall, uint64_t counted, struct period_sum unread,
			bool steady, uint64_t slack);
