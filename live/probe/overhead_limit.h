/*
 * The record filter that holds probes to --max-overhead. It estimates what their hits cost,
 * detaches and attaches them as their duty cycle says, scales their samples up to match, and counts
 * the time for which they were detached. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/probe/probes.h"
#include "mmap_ring/sampler.h"

/* The timed calls under way. The events are pairs, as live/latency/timed_events.h describes. */
struct open_calls {
	unsigned int pairs;
	const unsigned int *counts;		       /* by pair */
	void (*abandon)(void *context, uint16_t pair); /* their returns will not be seen */
	void (*skip_entry)(void *context, const struct record *entry); /* outside a window */
	void *context;
};

/*
 * Call it once the run has begun. One of `probes` and `calls` may be NULL. The losses of a probe
 * that is being detached go to `handle`.
 */
void overhead_attach(const struct probes *probes, const struct open_calls *calls,
		     struct sampler *sampler, struct collector *collector, record_handler *handle,
		     void *context);
