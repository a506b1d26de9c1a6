/*
 * Lists the threads that per-task events are opened on. The list comes from /proc, so it is out of
 * date as soon as it is made. Any thread.
 */
#pragma once

#include "mmap_ring/open/event_plan.h"

struct target {
	pid_t tid;
	pid_t pid;
	bool sampled; /* if not, it is tracked because it shares its mappings with one that is */
};

/* The targets of a plan for tasks: by process, then by thread, each once. */
GArray *targets_list(const struct plan *plan, pid_t command, GError **error);

/* The threads of one process, ascending. */
GArray *targets_of_process(const struct kernel *kernel, pid_t pid);

/* Whether `now` has a target that `before` lacks. */
bool targets_grew(GArray *before, const GArray *now);

/* Whose processes a plan of SCOPE_USER or SCOPE_OWN is for. */
uid_t targets_user(const struct plan *plan);

/* Whether it is such a plan, and is to take in the processes that start later. */
bool targets_follow_user(const struct plan *plan);

/* A zombie does not count as alive. */
bool targets_is_alive(const struct kernel *kernel, const struct target *target);

/* -1 if the process is gone. */
pid_t targets_parent(const struct kernel *kernel, pid_t pid);

/* When a process started, rounded down to a tick; 0 if it is gone. */
uint64_t targets_start_time(const struct kernel *kernel, pid_t pid);

/* When to scan /proc again, after a scan that started at `began` and has just ended. */
uint64_t targets_next_scan(uint64_t began);
