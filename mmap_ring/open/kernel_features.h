/*
 * The features are what this kernel lets this user sample, found by opening events and closing
 * them again: a sysctl says nothing of capabilities, seccomp or a security module. Main thread.
 */
#pragma once

#include "config/settings.h"

struct features {
	int paranoid;
	bool own_tasks;
	bool kernel;
	bool cpu_wide;
	bool hardware_counters; /* `cycles` opens, and fires */
	bool build_ids;		/* in mmap records */
	bool cgroup_ids;	/* in samples */
	uint64_t max_rate;
	uint64_t max_stack;	 /* frames in a chain of the kernel's */
	uint64_t lockable_bytes; /* for rings; UINT64_MAX if more than ktop takes unasked */
	int refusal;		 /* the errno if nothing opens, else 0 */
};

struct kernel;

/* Of the settings, only the CPUs matter. */
void features_find(const struct settings *settings, struct features *features);

/* The same on a given kernel, which tests play themselves. */
void features_find_on(const struct kernel *kernel, const struct settings *settings,
		      struct features *features);
