/*
 * Scales the weights of hardware events that had a counter for only part of a slice, and counts the
 * rest of the slice as unwatched. Collector thread.
 */
#pragma once

#include "live/collect/collector.h"
#include "mmap_ring/open/counter_times.h"
#include "mmap_ring/sampler.h"

/* Does nothing unless the sampler has a hardware event. */
void multiplexing_attach(struct collector *collector, struct sampler *sampler);

/* What it does to each sealed slice, with an array from sampler_read_counter_times(). */
void multiplexing_scale(struct slice *slice, const GArray *times);
