/*
 * A muster is one pass of a loader over threads in /proc, which finds the sleepers among them. The
 * collector starts it, and takes each sleeper as soon as it has been read.
 */
#pragma once

#include "live/offcpu/blocked_thread.h"
#include "live/track/load_requests.h"

/* Threads past this many are not read. */
#define PROC_SCAN_THREADS_MAX 65536

struct thread_id {
	int32_t pid;
	int32_t tid; /* 0: each of its threads */
};

struct proc_scan;

/*
 * Takes over `threads`, an array of struct thread_id; NULL stands for all that the target has.
 * At most `stack_room` bytes of each stack are copied. With a `cgroup_mount`, sleepers get their
 * cgroup.
 */
struct proc_scan *proc_scan_start(struct load_requests *requests, GArray *threads,
				  uint32_t stack_room, const char *cgroup_mount);

/* It may still be under way. */
void proc_scan_release(struct proc_scan *scan);

/* The next sleeper whose reading had ended by `time`, or NULL. */
struct blocked_thread *proc_scan_take(struct proc_scan *scan, uint64_t time);

/* All have been read and taken. */
bool proc_scan_is_over(struct proc_scan *scan);
