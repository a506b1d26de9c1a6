/*
 * Reads the kernel's own count of the CPU time of a process or thread. It needs no privilege. Any
 * thread.
 */
#pragma once

#include "mmap_ring/sampled_event.h"

struct task_clock {
	uint64_t runtime; /* the scheduler's sum_exec_runtime */
	/* What timer ticks found, in nanoseconds. Only read where an event cannot see it all. */
	uint64_t user; /* guest time too */
	uint64_t system;
	uint64_t guest;
};

/* With a `tid` of 0, of the whole process. False if the task has gone; a zombie still answers. */
bool task_clock_read(struct task_clock *clock, int32_t pid, int32_t tid, struct cpu_modes modes);

/* The time between two readings that was spent in those modes. */
uint64_t task_clock_time_in(const struct task_clock *from, const struct task_clock *to,
			    struct cpu_modes modes);
