/*
 * Holds the probes to --max-overhead. It prices their hits, takes them out and puts them in as
 * their duty cycle says, scales their samples, and books the time that they did not watch.
 * Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/probe/probes.h"
#include "mmap_ring/sampler.h"

struct overhead;

/* Once the run has begun. Any thread. */
struct overhead *overhead_new(const struct probes *probes, struct sampler *sampler,
			      struct collector *collector);
void overhead_free(struct overhead *overhead);

/* Returns the record to count: itself, a scaled copy that holds until the next call, or NULL. */
const struct record *overhead_filter(struct overhead *overhead, const struct record *record);

/* After a drain up to `now`. Losses go to `handle`. Returns when to call it again at the latest. */
uint64_t overhead_step(struct overhead *overhead, uint64_t now, record_handler *handle,
		       void *context);

/* Before the open slice is closed. */
void overhead_close_slice(struct overhead *overhead, uint64_t time);

/* After sampler_switch_to_stacks() and a drain up to `now`: a probe that was out has no spares, and
 * is reopened by the next step. */
void overhead_hand_over(struct overhead *overhead, uint64_t now);
