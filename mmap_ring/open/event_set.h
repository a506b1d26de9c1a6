/* The open perf events of a run, and their rings. Main thread, then the collector. */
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
 * Opens the rings and events that a CPU lacks after it has come online, and samples there at
 * `level`. Returns 0 or an errno, which is ENODEV if the CPU is offline again.
 */
int event_set_renew(struct event_set *set, const struct cpu *cpu, int epoll, unsigned int level);

/* Reports a loss for the time in which the CPU ran without tracking or switch events. */
void event_set_report_gap(const struct event_set *set, const struct cpu *cpu, struct merge *merge,
			  record_handler *handle, void *context);

/* Reports the losses that have no LOST record yet. `events` is the number of sampled events. */
void event_set_count_losses(struct event_set *set, struct merge *merge, unsigned int events,
			    record_handler *handle, void *context);
