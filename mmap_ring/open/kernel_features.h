/*
 * What perf_event_open() allows this user on this kernel. ktop finds out by opening events and
 * closing them again, because a sysctl says nothing about capabilities, seccomp or a security
 * module. Main thread.
 */
#pragma once

#include "config/settings.h"

struct kernel_features {
	int paranoid;
	bool own_tasks;
	bool kernel;
	bool cpu_wide;
	bool hardware_counters; /* `cycles` opens and gives samples */
	bool build_ids;		/* in mmap records */
	bool cgroup_ids;	/* in samples */
	uint64_t max_rate;
	uint64_t max_stack;	 /* frames in a kernel callchain */
	uint64_t lockable_bytes; /* for rings; UINT64_MAX if ktop's default size fits */
	int refusal;		 /* the errno if nothing opens, else 0 */
};

struct kernel;

/* Of the settings, only the CPUs matter. */
void kernel_features_find(const struct settings *settings, struct kernel_features *features);

/* The same through other system calls, for tests. */
void kernel_features_find_on(const struct kernel *kernel, const struct settings *settings,
			     struct kernel_features *features);
