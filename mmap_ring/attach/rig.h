/*
 * A rig is lanes at work: their rings, and the events that write to them. Main thread, then the
 * collector.
 */
#pragma once

#include "mmap_ring/attach/counters.h"

struct rig {
	struct outputs outputs;
	struct counters counters;
};

void rig_close(struct rig *rig);

/* Adds the rings, or one event, to an epoll set. */
bool rig_watch(const struct rig *rig, int epoll, GError **error);
bool rig_watch_fd(int epoll, int fd, GError **error);

/*
 * Gives a CPU that has come online what it lacks, and samples there on `rung`. Returns 0 or an
 * errno, which is ENODEV if the CPU is not there after all.
 */
int rig_renew(struct rig *rig, const struct cpu *cpu, int epoll, unsigned int rung);

/* Reports that the CPU has run for a while with nobody to tell of its tasks and switches. */
void rig_tell_gap(const struct rig *rig, const struct cpu *cpu, struct merge *merge,
		  record_handler *handle, void *context);

/* Reports the losses that no record has told of yet, in a run of so many events. */
void rig_count_losses(struct rig *rig, struct merge *merge, unsigned int events,
		      record_handler *handle, void *context);
