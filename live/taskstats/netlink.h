/*
 * The two generic netlink sockets to the kernel's taskstats: one for requests, and one for exit
 * records. The main thread opens them; from then on they belong to the taskstats thread.
 */
#pragma once

#include "live/taskstats/reading.h"

struct taskstats_netlink {
	struct nl_sock *requests;
	struct nl_sock *exits; /* NULL if none would come */
	int family;
	char *cpus;	    /* that `exits` is registered for */
	unsigned int known; /* the counters that this kernel is built with */
	unsigned int problems;
};

/* On failure the set of problems says why, and there is nothing to close. */
bool netlink_open(struct taskstats_netlink *netlink);
void netlink_listen(struct taskstats_netlink *netlink);
void netlink_close(struct taskstats_netlink *netlink);

/* False if the thread has gone. */
bool netlink_get_stats(struct taskstats_netlink *netlink, int32_t tid,
		       struct taskstats_reading *reading);

/* Readable when there are exits; -1 if none will come. */
int netlink_fd(const struct taskstats_netlink *netlink);

/* Never waits. Sets `missed` if the kernel has dropped records. */
bool netlink_next_exit(struct taskstats_netlink *netlink, struct taskstats_reading *reading,
		       bool *missed);

/* Whether tasks that start now have their delays counted. */
bool netlink_delays_are_on(void);
