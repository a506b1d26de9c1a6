/*
 * A record filter that has the walkers attached to the events while an interpreter is being
 * sampled, and only then: an event with a BPF program can lose samples. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "mmap_ring/sampler.h"

void walker_attachment_start(struct collector *collector, struct sampler *sampler,
			     record_handler *handle, void *context);
