/*
 * Waits follow each thread off its CPU and back, and add the time between to the slices that it
 * covers. Switch records give every duration. A sample just before a switch gives the stack, and a
 * wake-up tells blocked time from time in the queue. Collector thread.
 */
#pragma once

#include "mmap_ring/sampler.h"

struct collector;
struct wait_tracker;

/* The first of the sampled events is the one for waits. */
struct wait_tracker *waits_new(struct collector *collector, const struct sampling *sampling);
void waits_free(struct wait_tracker *waits);

/* Sees every record before the collector does. Returns whether nothing is left to do with it. */
bool waits_follow(struct wait_tracker *waits, const struct record *record);

/* Thins the samples, after a drain up to `now`. Returns when it is due again, at the latest. */
uint64_t waits_step(struct wait_tracker *waits, struct sampler *sampler, uint64_t now);

/* Samples have stacks from now on. The waits that go on can get theirs only from /proc. */
void waits_start_stacks(struct wait_tracker *waits);

/* Adds the waits that still go on to the open slice, which ends at `time`. */
void waits_close_slice(struct wait_tracker *waits, uint64_t time);

/*
 * Tells of a thread that /proc showed asleep at sample->time; the records up to then must have been
 * followed. `sample` is made up, and is unwound like any other: SAMPLE_KERNEL, `ip` and the
 * kernel's chain (or 0 and none), a user chain of at least the PC, and perhaps registers and a
 * stack.
 *
 * If no switch of the thread has been seen, it has waited since the start, or since switches were
 * last lost; slices that are not sealed yet get their part. If it is in a wait that began before
 * sample->time and has no stack, this is its stack from now on. Otherwise nothing happens.
 */
void waits_add_blocked(struct wait_tracker *waits, const struct record *sample);

/*
 * What /proc should be asked since the last call: the threads, as struct thread_id,
 * whose long wait lacks a stack or was forgotten when switches were lost. NULL if there are none.
 */
GArray *waits_take_wanted(struct wait_tracker *waits);
