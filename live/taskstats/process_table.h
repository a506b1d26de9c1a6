/*
 * The books have a client for every process, and know which of them are the run's target. A round
 * turns what has changed since the last one into a page. Accountant thread.
 */
#pragma once

#include "live/taskstats/tracked_process.h"

struct process_table {
	struct poll_context context;
	GArray *chosen; /* pids; with their later descendants, the target. NULL: all processes */
	bool inherits;
	bool from_birth; /* the chosen process is a command, of which all counts */
	char *cgroup;	 /* the target, as /proc names it; or NULL */
	bool needs_cgroups;
	bool follows_user; /* the target is whichever processes have `uid` at the time */
	uid_t uid;

	GHashTable *by_pid;
	GQueue processes; /* the longest unserved first */
	uint64_t start;
	uint64_t round_at;  /* when the last one began */
	uint64_t polled_at; /* when it came to the threads, which on a busy machine is later */
	unsigned int exits; /* since then */
	bool missed;
};

/* The wire and the fields on the target are the caller's to fill in first. */
void process_table_init(struct process_table *table, uint64_t start);
void process_table_clear(struct process_table *table);

/* The first round: what every thread has so far. */
void process_table_first_poll(struct process_table *table);

void process_table_take_exits(struct process_table *table);
struct task_stats_batch *process_table_poll(struct process_table *table);
