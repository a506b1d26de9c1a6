/*
 * Spares are the events of the standby lanes, opened on each target at the start: an event that
 * came later would miss the children born so far. They are disabled and have no ring until counters
 * adopt them. A run does without them rather than fail. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/ring_groups.h"

struct reserved_event {
	const struct cpu *cpu;
	const struct ring_group *group;
	const struct plan *plan;
	unsigned int level;
	unsigned int owner; /* as a counter's */
	int fd;
};

struct reserved_events {
	const struct ring_groups *groups;
	struct dump_levels dump_levels;
	GArray *list;
	int failure; /* the errno for which there are none, or 0 */
};

/* One for each event and rung. Returns 0, or -errno if the task is gone or off limits. */
int reserved_events_add(struct reserved_events *reserved, pid_t tid, unsigned int owner);

/* Closes those whose owners are from `first` to `last`. */
void reserved_events_remove(struct reserved_events *reserved, unsigned int first,
			    unsigned int last);

/* Closes those of one sampled event. */
void reserved_events_remove_sampled(struct reserved_events *reserved, uint16_t event);

/* Gives one away, as long as there are any. */
bool reserved_events_take(struct reserved_events *reserved, struct reserved_event *event);

void reserved_events_close(struct reserved_events *reserved);
