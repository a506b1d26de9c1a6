/*
 * With more events than counters, the kernel gives them turns. No record tells of that, only the
 * times that reading an event returns. Collector thread.
 */
#pragma once

#include "mmap_ring/open/perf_fds.h"

/* In nanoseconds: how long a hardware event should have counted, and how long it had a counter. */
struct counter_time {
	uint16_t event;
	int cpu; /* -1 for all */
	uint64_t enabled;
	uint64_t running;
};

struct counter_times {
	uint64_t *surplus; /* for each event on tasks: time running that was read too early */
};

/*
 * Returns struct counter_time, by event, for the hardware events of `active`, with the times since
 * the last call. `tracking` has the tracking events. `tasks_ended` tells whether any task has
 * exited meanwhile.
 */
GArray *counter_times_read(struct counter_times *times, struct perf_fds *tracking,
			   struct perf_fds *active, unsigned int level, bool tasks_ended);
