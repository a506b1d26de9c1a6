/*
 * An activity is what a thread spent some time on, as far as its stack and the reason for its wait
 * tell. Display thread.
 */
#pragma once

#include "live/history/epoch_symbols.h"

enum activity {
	ACTIVITY_OTHER, /* a wait that says nothing, such as a sleep */

	/* On a CPU. */
	ACTIVITY_USER,
	ACTIVITY_KERNEL,
	ACTIVITY_FAULTS,
	ACTIVITY_RECLAIM,
	ACTIVITY_GC,

	ACTIVITY_QUEUED,
	ACTIVITY_THROTTLED,
	ACTIVITY_GIL,
	ACTIVITY_LOCK,
	ACTIVITY_FUTEX, /* a lock, or a wait for work */
	ACTIVITY_DISK,
	ACTIVITY_PAGE_IN,
	ACTIVITY_MEMORY, /* blocked by reclaim or swap */
	ACTIVITY_SEND,
	ACTIVITY_CONNECT,
	ACTIVITY_PIPE_FULL,
	ACTIVITY_RECEIVE, /* a reply, or the next request */
	ACTIVITY_POLL,	  /* likewise, if it is on one socket */
	ACTIVITY_NO_WORK, /* in accept or epoll, or reading a pipe */
	ACTIVITY_CONDITION,
	ACTIVITY_COUNT,
};

/* A set of activities has one bit for each. */
#define DOING(name) (1U << ACTIVITY_##name)

#define DOING_IN_KERNEL (DOING(KERNEL) | DOING(FAULTS) | DOING(RECLAIM))
#define DOING_ON_CPU (DOING(USER) | DOING(GC) | DOING_IN_KERNEL)
#define DOING_ANYTHING ((1U << ACTIVITY_COUNT) - 1)

/* What the functions on a stack give away. A set of these has one bit for each. */
enum stack_clue {
	CLUE_IN_KERNEL, /* the innermost frame is */
	CLUE_KERNEL_THREAD,
	CLUE_FAULT,
	CLUE_RECLAIM,
	CLUE_SEND,
	CLUE_CONNECT,
	CLUE_ACCEPT,
	CLUE_PIPE_WRITE,
	CLUE_POLL,
	CLUE_GC,
	CLUE_GIL,
	CLUE_TIMED_CONDITION,
	CLUE_PYTHON,
	CLUE_POOL, /* the innermost Python function is where ThreadPoolExecutor waits for jobs */
};

#define CLUE(name) (1U << CLUE_##name)

/* `known` keeps the clues of each location, for as long as one scan lasts. */
unsigned int stack_clues(struct epoch_symbols *symbols, uint32_t stack, struct index_map *known);

/* `thread` is its name. */
enum activity activity_of_sample(unsigned int clues, const char *thread);

/* `wait` is the value of that sort key. */
enum activity activity_of_wait(unsigned int clues, const char *wait);
