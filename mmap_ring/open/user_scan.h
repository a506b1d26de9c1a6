/*
 * With per-task events on a user's processes, this scans /proc for new processes that inherited no
 * events, such as those of a new login. Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/event_set.h"
#include "mmap_ring/open/task_set.h"

struct user_scan {
	const struct plan *plan;
	struct task_set covered; /* the tasks that have events, their own or inherited */
	GArray *candidates;	 /* pid_t: the other processes, as of the last scan */
	uint64_t scanned_at;
	uint64_t scan_at;
	bool lost; /* a fork may have gone unreported */
	bool told;
};

/* Once tracking is on. `processes` are the pid_t that events were opened on. */
void user_scan_start(struct user_scan *scan, const struct plan *plan, const GArray *processes);
void user_scan_clear(struct user_scan *scan);

/* Takes every record. */
void user_scan_follow(struct user_scan *scan, const struct record *record);

/* Scans /proc if that is due. Returns when to call it again. */
uint64_t user_scan_poll(struct user_scan *scan);

/* Whether there are candidates whose FORK records, if they had any, would be drained by now. */
bool user_scan_is_ready(const struct user_scan *scan, uint64_t drained);

/* The events of a run, and what state new ones are to be in. */
struct live_events {
	struct perf_fds *first;
	struct perf_fds *active; /* the same, until stacks have been started on demand */
	unsigned int level;
	int epoll;
};

/* Gives the candidates events, and reports each of their threads. Count the losses first. */
void user_scan_attach(struct user_scan *scan, const struct live_events *events,
		      record_handler *handle, void *context);
