/*
 * The payload of an off-CPU sample. Its epoch holds the frames' modules, so a decoder can name each
 * frame through the symbol cache. A plain value.
 */
#pragma once

#include "symbols/core/module.h"

#define WAIT_KERNEL_FRAMES_MAX 48
#define WAIT_CALLERS_MAX 12

/* The frame and the reason for waiting time that has no sample. */
#define NAME_NO_STACK "[no stack]"

enum wait_state {
	WAIT_BLOCKED,
	WAIT_RUNNABLE, /* preempted, throttled, or woken and queued */
	WAIT_RUNNING,  /* for wall time: on a CPU, where the clock took no sample */
	WAIT_STATE_COUNT,
};

struct wait_payload {
	uint32_t state;
	uint32_t depth;	       /* 0 unless it is blocked */
	struct frame frames[]; /* innermost first: the kernel's, then the innermost user frames */
};
