/*
 * A muster is one pass of a loader over threads in /proc, which finds the sleepers among them. The
 * collector starts it, and takes each sleeper as soon as it has been read.
 */
#pragma once

#include "live/track/requests.h"
#include "live/wait/sleeper.h"

/* Threads past this many are not read. */
#define MUSTER_THREADS_MAX 65536

struct thread_id {
	int32_t pid;
	int32_t tid; /* 0: each of its threads */
};

struct muster;

/*
 * Takes over `threads`, an array of struct thread_id; NULL stands for all that the target has.
 * At most `stack_room` bytes of each stack are copied. With a `cgroup_mount`, sleepers get their
 * cgroup.
 */
struct muster *muster_start(struct requests *requests, GArray *threads, uint32_t stack_room,
			    const char *cgroup_mount);

/* It may still be under way. */
void muster_abandon(struct muster *muster);

/* The next sleeper whose reading had ended by `time`, or NULL. */
struct sleeper *muster_take(struct muster *muster, uint64_t time);

/* All have been read and taken. */
bool muster_is_over(struct muster *muster);
