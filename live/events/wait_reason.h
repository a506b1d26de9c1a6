/*
 * Why a blocked thread waits, in one word, derived from the names of its frames. A stack that does
 * not tell gives REASON_OTHER. Do not ask about a preempted thread, whose stack only tells where it
 * was. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum reason {
	REASON_OTHER,
	REASON_LOCK,
	REASON_CONDITION, /* a condition variable, join or park that is not part of a lock */
	REASON_FUTEX,	  /* either of those: the names cannot tell */
	REASON_DISK,
	REASON_NETWORK,
	REASON_PIPE,
	REASON_POLL,
	REASON_SLEEP,
	REASON_PAGE_FAULT,
	REASON_CHILD,
	REASON_IDLE, /* a kernel thread that waits for work */
};

/* Frames beyond these never change the answer. */
#define REASON_FRAMES_MAX 96

struct reason_frame {
	const char *name; /* demangled; NULL if unknown */
	bool kernel;
	const char *dso;
};

/* Innermost first. */
enum reason reason_of(const struct reason_frame *frames, size_t count);

const char *reason_name(enum reason reason);
