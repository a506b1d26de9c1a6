/*
 * The cgroups with one kind of limit. Only those that are asked about are read, so idle containers
 * cost nothing. Taskstats thread.
 */
#pragma once

#include "live/store/resources.h"
#include "mmap_ring/sys/cgroup_limits.h"

struct limit_tracker {
	const struct kernel *kernel;
	enum limit_kind kind;
	const char *controller;
	struct cgroup_hierarchy hierarchy;
	GHashTable *by_path;
};

void limit_tracker_init(struct limit_tracker *tracker, const struct kernel *kernel,
			enum limit_kind kind);
void limit_tracker_clear(struct limit_tracker *tracker);

/* Adds the limits of the cgroup and of those above it to the batch, each once for a `now`. */
void limit_tracker_read(struct limit_tracker *tracker, const char *path, uint64_t now,
			struct resource_batch *batch);

/* Forgets the cgroups that were last asked about before `time`. */
void limit_tracker_sweep(struct limit_tracker *tracker, uint64_t time);
