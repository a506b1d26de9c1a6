/* The durations of one row's timed calls, as a histogram. Reference counted. Display thread. */
#pragma once

#include "live/events/timed_call.h"

struct bucket_count {
	uint32_t bucket;
	uint64_t calls;
};

/* Times are nanoseconds. All but `under_way` are of the calls that have returned. */
struct call_times {
	GArray *buckets; /* struct bucket_count, ascending, none empty */
	uint64_t calls;
	uint64_t total;
	uint64_t longest_detailed;
	uint64_t under_way; /* at the end of the range */
};

struct call_times *call_times_new(void);

/* These two take NULL. */
void call_times_ref(struct call_times *times);
void call_times_unref(void *times);

void call_times_add(struct call_times *times, const struct timed_call *call, uint64_t calls);
void call_times_merge(struct call_times *sum, const struct call_times *times);

/* These take NULL, and give 0 without calls. The first is by the nearest rank. */
uint64_t call_times_percentile(const struct call_times *times, unsigned int percent);
uint64_t call_times_max(const struct call_times *times);

/* The calls from `from` to before `to` nanoseconds. */
struct histogram_bar {
	uint64_t from;
	uint64_t to;
	uint64_t calls;
};

/* A struct histogram_bar for each power of two that has calls, ascending. Takes NULL. */
GArray *call_times_histogram(const struct call_times *times);
