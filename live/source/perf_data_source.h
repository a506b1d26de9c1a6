/*
 * The replay stands in for the pump when records come from a recording. It is the collector thread,
 * does the loaders' work itself, and waits for the display rather than lose anything, so a file
 * gives the same result every time. Its times are nanoseconds since 1970.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/source/slice_sink.h"
#include "mmap_ring/perf_data/perf_data.h"

struct perf_data_source {
	struct slice_sink *sink;
	struct perf_data *recording;
	struct record record; /* the next to handle */
	bool same_kernel;     /* by its release, the one that runs here */
	bool met_range;	      /* of --since and --until */
	uint64_t first;	      /* the times of the samples so far, wanted or not */
	uint64_t last;
};

/* Follows the records up to the first sample, where the collector's schedule then starts. */
bool perf_data_source_begin(struct perf_data_source *source, GError **error);

/* Runs until the session is over. */
void *perf_data_source_run(void *argument);
