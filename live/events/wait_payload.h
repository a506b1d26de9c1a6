/*
 * The payload of an off-CPU sample. Its epoch holds the frames' modules, so a decoder can name each
 * frame through the symbol cache. A plain value.
 */
#pragma once

#include "symbols/core/module.h"

#define WAIT_KERNEL_FRAMES_MAX 48
#define WAIT_CALLERS_MAX 12
#define WAKER_NAME_SIZE 16

/* The frame and the reason for waiting time that has no sample. */
#define NAME_NO_STACK "[no stack]"

enum wait_state {
	WAIT_BLOCKED,
	WAIT_RUNNABLE,	/* preempted, or woken and queued */
	WAIT_THROTTLED, /* runnable, but its cgroup has used up its CPU quota */
	WAIT_RUNNING,	/* for wall time: on a CPU, where the clock took no sample */
	WAIT_STATE_COUNT,
};

struct wait_payload {
	uint32_t state;
	uint16_t depth; /* 0 unless it is blocked */
	uint16_t waker_depth;
	char waker[WAKER_NAME_SIZE]; /* the thread that ended the wait; or all zeros */
	/* Innermost first: the kernel's, then the innermost user frames. The waker's follow. */
	struct frame frames[];
};
