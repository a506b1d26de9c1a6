/*
 * Reads ahead for what a header does not tell. The records begin at `start`, and the descriptor
 * keeps its place. A pipe cannot be read twice, and tells nothing. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

struct prescan_input {
	const struct header *header;
	const char *path;
	int fd;
	off_t start;
};

/* The time of the latest record, just after which the file was last written; or 0. */
uint64_t prescan_latest_time(const struct prescan_input *input);

/* Sets `has_samples` on events, up to the first sample of `goal` or a counterpart of it. */
void prescan_sampled_events(const struct prescan_input *input, const struct recorded_event *goal);
