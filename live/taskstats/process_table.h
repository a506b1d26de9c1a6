/*
 * All processes of the machine, and which of them are the run's target. Each poll turns what has
 * changed since the last one into a batch. Taskstats thread.
 *
 * Delay accounting covers only tasks that started after it was switched on, and the kernel does not
 * say when that was. So a task's delays are trusted if it is no older than ktop, or than a task
 * that shows a delay. A descendant of the target is known by its parent, so one that is orphaned
 * before it is first seen has no figures.
 */
#pragma once

#include "live/taskstats/tracked_process.h"

struct process_table {
	struct poll_context context;
	GArray *chosen; /* pids; with their later descendants, the target. NULL: all processes */
	bool inherits;
	bool from_birth; /* the chosen process is a command, so all its life counts */
	char *cgroup;	 /* the target, as /proc names it; or NULL */
	bool needs_cgroups;
	bool follows_user; /* the target is whichever processes have `uid` at the time */
	uid_t uid;

	GHashTable *by_pid;
	GQueue processes; /* the least recently polled first */
	uint64_t start;
	uint64_t round_at;  /* when the last one began */
	uint64_t polled_at; /* when it reached the threads, which on a busy machine is later */
	unsigned int exits; /* since then */
	bool missed;
};

/* The caller first fills in the netlink sockets and the fields that describe the target. */
void process_table_init(struct process_table *table, uint64_t start);
void process_table_clear(struct process_table *table);

/* Reads every thread's totals so far, as the base for later polls. */
void process_table_first_poll(struct process_table *table);

void process_table_take_exits(struct process_table *table);
struct task_stats_batch *process_table_poll(struct process_table *table);
