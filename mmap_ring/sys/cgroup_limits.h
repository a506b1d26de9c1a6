/* A cgroup's CPU quota and memory limit, in either version. Any thread that may wait for a file. */
#pragma once

#include "mmap_ring/sys/cgroup.h"

/* The sums are since the cgroup was made. */
struct limit_reading {
	uint64_t limit;	  /* nanoseconds in each period, or bytes */
	uint64_t period;  /* of a quota */
	uint64_t used;	  /* bytes of memory, with the page cache */
	uint64_t hits;	  /* throttled periods, or times that memory reached the limit */
	uint64_t stalled; /* nanoseconds: throttled, summed over the CPUs; or waiting for memory */
	uint64_t oom_kills;
};

/* Both are false if the cgroup has no limit of its own. Those above it bind it too. */
bool cgroup_read_quota(const struct kernel *kernel, const struct cgroup_hierarchy *cpu,
		       const char *path, struct limit_reading *reading);
bool cgroup_read_memory(const struct kernel *kernel, const struct cgroup_hierarchy *memory,
			const char *path, struct limit_reading *reading);

/* The nanoseconds in the line "some" or "full" of a pressure file. `text` may be NULL. */
uint64_t pressure_text_total(const char *text, const char *line);
