/*
 * The books have a client for every process, and know which of them are the run's target. A round
 * turns what has changed since the last one into a page. Accountant thread.
 */
#pragma once

#include "live/taskstats/client.h"

struct books {
	struct client_pool pool;
	GArray *chosen; /* pids; with their later descendants, the target. NULL: all processes */
	bool inherits;
	bool from_birth; /* the chosen process is a command, of which all counts */
	char *cgroup;	 /* the target, as /proc names it; or NULL */
	bool needs_cgroups;
	bool follows_user; /* the target is whichever processes have `uid` at the time */
	uid_t uid;

	GHashTable *by_pid;
	GQueue clients; /* the longest unserved first */
	uint64_t start;
	uint64_t round_at;  /* when the last one began */
	uint64_t served_at; /* when it came to the threads, which on a busy machine is later */
	unsigned int exits; /* since then */
	bool missed;
};

/* The wire and the fields on the target are the caller's to fill in first. */
void books_init(struct books *books, uint64_t start);
void books_clear(struct books *books);

/* The first round: what every thread has so far. */
void books_open(struct books *books);

void books_take_exits(struct books *books);
struct account_page *books_take_round(struct books *books);
