/*
 * What the kernel's taskstats say of a task for a stretch of time. A batch has the figures for one
 * slice: the taskstats thread fills it, and from then on it belongs to the display.
 */
#pragma once

#include "live/store/epoch.h"
#include "live/store/resources.h"

enum counter {
	COUNTER_CPU_WAIT, /* these four in nanoseconds */
	COUNTER_IO_WAIT,
	COUNTER_SWAP_WAIT,
	COUNTER_RECLAIM_WAIT,
	COUNTER_READ, /* bytes through system calls */
	COUNTER_WRITTEN,
	COUNTER_DISK_READ,
	COUNTER_DISK_WRITTEN,
	COUNTER_VOLUNTARY,
	COUNTER_FORCED,
	COUNTER_RESIDENT, /* bytes of the whole process; a level, where the others are sums */
	COUNTER_COUNT,
};

#define COUNTER_BIT(name) (1U << COUNTER_##name)

/* Those that need kernel.task_delayacct. */
#define COUNTERS_DELAYS (COUNTER_BIT(IO_WAIT) | COUNTER_BIT(SWAP_WAIT) | COUNTER_BIT(RECLAIM_WAIT))

struct task_stats {
	uint64_t values[COUNTER_COUNT];
	uint64_t runtime;
	unsigned int known; /* a bit for each; any other value means nothing */
};

/* Why figures are missing, the most serious first. A set of these has one bit for each. */
enum taskstats_problem {
	TASKSTATS_RECORDING,
	TASKSTATS_NO_FAMILY,
	TASKSTATS_NO_PRIVILEGE,
	TASKSTATS_BAD_VERSION,
	TASKSTATS_NO_THREAD,
	TASKSTATS_EXITS_MISSED,
	TASKSTATS_BEHIND,
	TASKSTATS_NO_EXITS,
	TASKSTATS_OLD_EXITS,
	TASKSTATS_NOT_BUILT,
	TASKSTATS_DELAYS_OFF,
	TASKSTATS_DELAYS_LATE,
	TASKSTATS_PROBLEM_COUNT,
};

/* One line, with the cure. */
const char *taskstats_problem_text(enum taskstats_problem problem);

/*
 * A copy in an atomic rc box. A GRefString will not do: when one is freed, GLib takes any equal
 * string out of the table of interned ones.
 */
char *task_stats_name_new(const char *text);

/* Replaces such a name, which may be NULL. False if it is the same. */
bool task_stats_name_set(char **name, const char *text);

struct task_stats_line {
	/*
	 * Its names are from task_stats_name_new(). Lines that share `comm` agree in all the rest.
	 */
	struct task task;
	struct task_stats task_stats;
};

struct task_stats_batch {
	uint64_t start; /* of its slice */
	uint64_t span;	/* between the two readings that it is the difference of */
	unsigned int problems;
	GArray *lines;			  /* only of the threads that ran */
	struct resource_batch *resources; /* or NULL */
};

struct task_stats_batch *task_stats_batch_new(void);
void task_stats_batch_free(struct task_stats_batch *batch);

/* 0 for NULL. */
uint64_t task_stats_batch_bytes(const struct task_stats_batch *batch);
