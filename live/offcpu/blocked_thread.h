/*
 * A sleeper is a blocked thread as /proc tells of it. The thread is never stopped, so it may wake
 * while it is being read: only the switch records can tell whether a sleeper is true. Loader
 * threads.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define BLOCKED_THREAD_FRAMES_MAX 64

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
	char **kernel;	 /* frames as quotes.h takes them, innermost first */
	uint64_t pc;	 /* 0 without a user side, or if that may not be read */
	uint64_t sp;
	uint8_t *stack;
	uint32_t stack_size;
};

/* NULL for a thread that is runnable or gone. It copies at most `stack_room` bytes of stack. */
struct blocked_thread *blocked_thread_read(int32_t pid, int32_t tid, uint32_t stack_room);
void blocked_thread_free(struct blocked_thread *thread);
