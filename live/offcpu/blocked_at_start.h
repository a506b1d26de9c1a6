/*
 * Sleepers are the threads that wait without having left a record, mostly because they were asleep
 * before ktop started. Loaders find them in /proc, and they join the waits as made-up samples.
 * Collector thread.
 */
#pragma once

#include "live/store/slice.h"
#include "mmap_ring/sampler.h"

struct collector;
struct blocked_at_start;

/* Call it once the sampler has started. The first slice then waits for the answer. */
struct blocked_at_start *blocked_at_start_new(struct collector *collector,
					      const struct sampler *sampler);
void blocked_at_start_free(struct blocked_at_start *blocked_at_start);

/* Sees every record. */
void blocked_at_start_follow(struct blocked_at_start *blocked_at_start,
			     const struct record *record);

/* Takes in what has been read, and asks for more. The records up to `time` have been followed. */
void blocked_at_start_step(struct blocked_at_start *blocked_at_start, uint64_t time);

/* Stops holding back the first slice. */
void blocked_at_start_give_up(struct blocked_at_start *blocked_at_start);

/* Tells the display which waits of a sealed slice may be idle. */
void blocked_at_start_mark(struct blocked_at_start *blocked_at_start, struct slice *slice);
