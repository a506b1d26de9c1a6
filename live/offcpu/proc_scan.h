/*
 * One pass of a worker over threads in /proc, to find those that are blocked. The collector starts
 * it, and takes each blocked thread as soon as it has been read.
 */
#pragma once

#include "live/track/load_requests.h"
/* Threads past this many are not read. */
#define PROC_SCAN_THREADS_MAX 65536

struct thread_id {
	int32_t pid;
	int32_t tid; /* 0: each of its threads */
};

#define BLOCKED_THREAD_FRAMES_MAX 64

/*
 * A blocked thread as /proc describes it. The thread is never stopped, so it may wake while it is
 * being read: only the switch records can tell whether the result is true. Worker threads.
 */
struct blocked_thread {
	int32_t pid;
	int32_t tid;
	uint64_t began; /* the reading */
	uint64_t ended;
	uint32_t cpu;	 /* where it last ran */
	uint64_t cgroup; /* for the reader to fill in */
	bool stuck;	 /* on a mutex, or where no signal can end the wait */
	bool parked;	 /* on a futex that is no mutex */
	bool untimed;	 /* on a futex, without a timeout */
	char **kernel;	 /* frames as /proc/PID/stack prints them, innermost first */
	uint64_t pc;	 /* 0 without a user side, or if that may not be read */
	uint64_t sp;
	uint8_t *stack;
	uint32_t stack_size;
	struct perf_branch_entry *calls; /* as in struct thread_state */
	uint32_t call_count;
	struct walker_record *walk; /* its script's frames; or NULL */
};

void blocked_thread_free(struct blocked_thread *thread);

struct proc_scan;

/*
 * Takes over `threads`, an array of struct thread_id; NULL means all threads of the target. At most
 * `stack_room` bytes of each stack are copied. With a `cgroup_mount`, each thread gets its cgroup
 * id.
 */
struct proc_scan *proc_scan_start(struct load_requests *requests, GArray *threads,
				  uint32_t stack_room, const char *cgroup_mount);

/* The scan may still be running. */
void proc_scan_release(struct proc_scan *scan);

/* The next blocked thread that had been read by `time`, or NULL. */
struct blocked_thread *proc_scan_take(struct proc_scan *scan, uint64_t time);

/* All have been read and taken. */
bool proc_scan_is_over(struct proc_scan *scan);
