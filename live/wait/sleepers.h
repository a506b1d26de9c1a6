/*
 * Sleepers are the threads that wait without having left a record, mostly because they were asleep
 * before ktop started. Loaders find them in /proc, and they join the waits as made-up samples.
 * Collector thread.
 */
#pragma once

#include "live/store/slice.h"
#include "mmap_ring/sampler.h"

struct collector;
struct sleepers;

/* Call it once the sampler has started. The first slice then waits for the answer. */
struct sleepers *sleepers_new(struct collector *collector, const struct sampler *sampler);
void sleepers_free(struct sleepers *sleepers);

/* Sees every record. */
void sleepers_follow(struct sleepers *sleepers, const struct record *record);

/* Takes in what has been read, and asks for more. The records up to `time` have been followed. */
void sleepers_step(struct sleepers *sleepers, uint64_t time);

/* Stops holding back the first slice. */
void sleepers_give_up(struct sleepers *sleepers);

/* Tells the display which waits of a sealed slice may be idle. */
void sleepers_mark(struct sleepers *sleepers, struct slice *slice);
