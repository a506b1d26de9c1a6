/*
 * The samples of `perf record --off-cpu`. perf sums the waits of each stack in BPF, and writes the
 * sums after all else, with times that only sort them last. From perf 6.16 on, a long wait is also
 * a sample of its own when it ends. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

#define OFF_CPU_SUMS_TIME (UINT64_MAX << 32)

bool event_is_off_cpu(const struct recorded_event *event);

/* Makes it a plain sample, with `room` for its stack. False if it is malformed. */
bool off_cpu_sample_adapt(struct record *record, GArray *room);
