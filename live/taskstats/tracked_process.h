/*
 * A process whose threads' taskstats are tracked. Its CPU clock costs one system call, and tells
 * whether any thread ran. Threads that ran recently are read first, and the others only while some
 * of that CPU time is unexplained. So idle threads cost next to nothing. Taskstats thread.
 */
#pragma once

#include "live/taskstats/netlink.h"

/* What all tracked processes share. */
struct poll_context {
	struct taskstats_netlink netlink;
	GHashTable *threads;   /* of all processes, by tid */
	const GArray *tids;    /* if not NULL, only these threads get lines */
	int64_t requests_left; /* that this round may still send */
	uint64_t delays_since; /* tasks born from then on have delays; UINT64_MAX while off */
};

enum membership {
	MEMBERSHIP_UNKNOWN,
	MEMBERSHIP_TARGET,
	MEMBERSHIP_OTHER,
};

struct tracked_process {
	int32_t pid;
	int32_t parent;
	uint64_t start_time;
	struct process_lifetime *lifetime;
	char *comm;		   /* from task_stats_name_new(), or NULL */
	char *cgroup;		   /* likewise */
	unsigned int name_version; /* rises when either changes */
	enum membership membership;
	bool ended;	       /* by an exit record */
	unsigned int absences; /* rounds since /proc last had it */
	GList link;	       /* in the process table */

	GQueue threads;		 /* the least recently read first */
	bool has_delta;		 /* one of them has */
	uint64_t followed_since; /* like the next, for a thread that only its exit record shows */
	uint64_t settled_at;	 /* threads born later count from their birth */
	uint64_t full_scan_at;	 /* all threads are being read, since then; or 0 */
	uint64_t clock;
	int64_t unexplained; /* CPU time that no reading has shown yet */
};

/* `first` is a reading of any of its threads. Threads born after `since` count from birth. */
struct tracked_process *tracked_process_new(int32_t pid, const struct taskstats_reading *first,
					    uint64_t since);
void tracked_process_free(struct tracked_process *process, struct poll_context *context);

/* The process that a thread is known to belong to, or NULL. */
struct tracked_process *tracked_process_of_thread(const struct poll_context *context, int32_t tid);

void tracked_process_take_exit(struct tracked_process *process, struct poll_context *context,
			       const struct taskstats_reading *exit);

void tracked_process_set_cgroup(struct tracked_process *process, const char *cgroup);

/* Whether any thread may have new figures. */
bool tracked_process_has_run(struct tracked_process *process);

/* Reads the threads that ran. False if the round's requests ran out first. */
bool tracked_process_read(struct tracked_process *process, struct poll_context *context);

/* Moves the threads' deltas to the batch, or with NULL drops them. */
void tracked_process_report(struct tracked_process *process, struct poll_context *context,
			    struct task_stats_batch *batch);
