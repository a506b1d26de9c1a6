/*
 * The record filter for off-CPU time. It follows each thread off its CPU and back, and adds the
 * time between to the slices that it covers. PERF_RECORD_SWITCH gives every duration. A sample just
 * before a switch gives the stack, and a wake-up separates blocked time from time on the run queue.
 * Collector thread.
 *
 * If switch records are lost, the waits from the start of that slice until ktop catches up count as
 * lost, and threads that are still blocked are found again in /proc.
 */
#pragma once

#include "mmap_ring/sampler.h"

struct collector;
struct wait_tracker;

/* Adds the filter to the collector, which owns it. The first sampled event is off-CPU time. */
struct wait_tracker *waits_attach(struct collector *collector, struct sampler *sampler,
				  const struct sampling *sampling);

/*
 * Tells of a thread that /proc showed asleep at sample->time; the records up to then must have been
 * followed. `sample` is synthetic, and is unwound like any other: SAMPLE_KERNEL, `ip` and the
 * kernel's chain (or 0 and none), a user chain of at least the PC, and perhaps registers and a
 * stack.
 *
 * If no switch of the thread has been seen, it has waited since the start, or since switches were
 * last lost; slices that are not sealed yet get their part. If it is in a wait that began before
 * sample->time and has no stack, this is its stack from now on. Otherwise nothing happens.
 */
void waits_add_blocked(struct wait_tracker *waits, const struct record *sample);

/*
 * The threads to read from /proc, as struct thread_id: those whose long wait lacks a stack, or was
 * forgotten when switches were lost. NULL if there are none since the last call.
 */
GArray *waits_take_wanted(struct wait_tracker *waits);
