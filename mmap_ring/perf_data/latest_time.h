/* Dates a recording that does not note the time of its last sample. One thread. */
#pragma once

#include "mmap_ring/perf_data/header.h"

/*
 * The time of the latest record, just after which the file was last written; 0 for a pipe. The
 * records begin at `start`, and the descriptor keeps its place.
 */
uint64_t latest_time_find(const struct header *header, const char *path, int fd, off_t start);
