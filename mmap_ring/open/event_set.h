/*
 * A rig is lanes at work: their rings, and the events that write to them. Main thread, then the
 * collector.
 */
#pragma once

#include "mmap_ring/open/perf_fds.h"

struct event_set {
	struct cpu_rings rings;
	struct perf_fds perf_fds;
};

void event_set_close(struct event_set *set);

/* Adds the rings, or one event, to an epoll set. */
bool event_set_watch(const struct event_set *set, int epoll, GError **error);
bool event_set_watch_fd(int epoll, int fd, GError **error);

/*
 * Gives a CPU that has come online what it lacks, and samples there on `rung`. Returns 0 or an
 * errno, which is ENODEV if the CPU is not there after all.
 */
int event_set_renew(struct event_set *set, const struct cpu *cpu, int epoll, unsigned int level);

/* Reports that the CPU has run for a while with nobody to tell of its tasks and switches. */
void event_set_report_gap(const struct event_set *set, const struct cpu *cpu, struct merge *merge,
			  record_handler *handle, void *context);

/* Reports the losses that no record has told of yet, in a run of so many events. */
void event_set_count_losses(struct event_set *set, struct merge *merge, unsigned int events,
			    record_handler *handle, void *context);
