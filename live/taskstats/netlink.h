/*
 * The wire is the two netlink sockets to the kernel's task statistics: one for questions, and one
 * for the records of exits. The main thread opens it; from then on it is the accountant's.
 */
#pragma once

#include "live/taskstats/reading.h"

struct taskstats_netlink {
	struct nl_sock *requests;
	struct nl_sock *exits; /* NULL if none would come */
	int family;
	char *cpus;	    /* that `exits` is registered for */
	unsigned int known; /* the counters that this kernel is built with */
	unsigned int gaps;
};

/* If it is of no use, `gaps` say why, and there is nothing to close. */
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
