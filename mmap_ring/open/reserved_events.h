/*
 * Events with stacks that are opened on each target at the start, in case the user asks for stacks
 * later. An event that was opened only then would miss the children born so far. They stay disabled
 * and have no ring until perf_fds_adopt() takes them. If they cannot be opened, the run goes on
 * without them. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/ring_groups.h"

struct reserved_event {
	const struct cpu *cpu;
	const struct ring_group *group;
	const struct plan *plan;
	unsigned int level;
	unsigned int owner; /* as in struct perf_fd */
	int fd;
	int leader; /* see plan_open() */
};

struct reserved_events {
	const struct ring_groups *groups;
	struct dump_levels dump_levels;
	GArray *list;
	int failure; /* the errno that made ktop give them up, or 0 */
};

/* Opens one for each event and level. Returns 0, or -errno if the task is gone or forbidden. */
int reserved_events_add(struct reserved_events *reserved, pid_t tid, unsigned int owner);

/* Closes those whose owners are from `first` to `last`. */
void reserved_events_remove(struct reserved_events *reserved, unsigned int first,
			    unsigned int last);

/* Closes those of one sampled event. */
void reserved_events_remove_sampled(struct reserved_events *reserved, uint16_t event);

/* Hands one to the caller. False if none is left. */
bool reserved_events_take(struct reserved_events *reserved, struct reserved_event *event);

void reserved_events_close(struct reserved_events *reserved);
