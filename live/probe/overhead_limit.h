/*
 * The record filter that holds probes to --max-overhead. It estimates what their hits cost,
 * detaches and attaches them as their duty cycle says, scales their samples up to match, and counts
 * the time for which they were detached. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/probe/probes.h"
#include "mmap_ring/sampler.h"

/* Call it once the run has begun. The losses of a probe that is being detached go to `handle`. */
void overhead_attach(const struct probes *probes, struct sampler *sampler,
		     struct collector *collector, record_handler *handle, void *context);
