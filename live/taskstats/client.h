/*
 * A client is a process whose threads' totals are followed. Its CPU clock costs one system call,
 * and tells whether any thread ran. Those that ran lately are asked first; the rest only while some
 * of that time is unexplained. So idle threads cost next to nothing. Accountant thread.
 */
#pragma once

#include "live/taskstats/wire.h"

/* What the clients share. */
struct client_pool {
	struct wire wire;
	GHashTable *threads;   /* of all clients, by tid */
	const GArray *tids;    /* if not NULL, only these threads get lines */
	int64_t questions;     /* that this round may still ask */
	uint64_t delays_since; /* tasks born from then on have delays; UINT64_MAX while off */
};

enum standing {
	STANDING_OPEN,
	STANDING_TARGET,
	STANDING_OTHER,
};

struct client {
	int32_t pid;
	int32_t parent;
	uint64_t start_time;
	struct process_lifetime *lifetime;
	char *comm;	      /* from account_name(), or NULL */
	char *cgroup;	      /* likewise */
	unsigned int edition; /* rises when either changes */
	enum standing standing;
	bool ended;	       /* by an exit record */
	unsigned int absences; /* rounds since /proc last had it */
	GList link;	       /* for whoever keeps the clients */

	GQueue threads;		 /* the longest unread first */
	bool has_news;		 /* one of them has */
	uint64_t followed_since; /* as below, for a thread that only its exit record tells of */
	uint64_t settled_at;	 /* threads born later count from their birth */
	uint64_t doubted_at;	 /* all threads are being read, since then; or 0 */
	uint64_t clock;
	int64_t unexplained; /* CPU time that no statement has shown yet */
};

/* `first` is of any of its threads. What was born after `since` counts from its birth. */
struct client *client_new(int32_t pid, const struct statement *first, uint64_t since);
void client_free(struct client *client, struct client_pool *pool);

/* The client that a thread is known to be of, or NULL. */
struct client *client_of_thread(const struct client_pool *pool, int32_t tid);

void client_take_exit(struct client *client, struct client_pool *pool,
		      const struct statement *exit);

void client_place(struct client *client, const char *cgroup);

/* Whether any thread may have news. */
bool client_has_run(struct client *client);

/* Reads the threads that ran. False if the round's questions ran out first. */
bool client_read(struct client *client, struct client_pool *pool);

/* Moves the news to the page, or with NULL drops it. */
void client_report(struct client *client, struct client_pool *pool, struct account_page *page);
