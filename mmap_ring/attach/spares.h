/*
 * Spares are the events of the standby lanes, opened on each target at the start: an event that
 * came later would miss the children born so far. They are disabled and have no ring until counters
 * adopt them. A run does without them rather than fail. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/plan/lanes.h"

struct spare {
	const struct cpu *cpu;
	const struct lane *lane;
	const struct plan *plan;
	unsigned int rung;
	unsigned int owner; /* as a counter's */
	int fd;
};

struct spares {
	const struct lanes *lanes;
	struct ladder ladder;
	GArray *list;
	int failure; /* the errno for which there are none, or 0 */
};

/* One for each event and rung. Returns 0, or -errno if the task is gone or off limits. */
int spares_add(struct spares *spares, pid_t tid, unsigned int owner);

/* Closes those whose owners are from `first` to `last`. */
void spares_remove(struct spares *spares, unsigned int first, unsigned int last);

/* Closes those of one sampled event. */
void spares_remove_event(struct spares *spares, uint16_t event);

/* Gives one away, as long as there are any. */
bool spares_take(struct spares *spares, struct spare *spare);

void spares_close(struct spares *spares);
