/*
 * The wire is the two netlink sockets to the kernel's task statistics: one for questions, and one
 * for the records of exits. The main thread opens it; from then on it is the accountant's.
 */
#pragma once

#include "live/taskstats/statement.h"

struct wire {
	struct nl_sock *questions;
	struct nl_sock *exits; /* NULL if none would come */
	int family;
	char *cpus;	    /* that `exits` is registered for */
	unsigned int known; /* the counters that this kernel is built with */
	unsigned int gaps;
};

/* If it is of no use, `gaps` say why, and there is nothing to close. */
bool wire_open(struct wire *wire);
void wire_listen(struct wire *wire);
void wire_close(struct wire *wire);

/* False if the thread has gone. */
bool wire_ask(struct wire *wire, int32_t tid, struct statement *statement);

/* Readable when there are exits; -1 if none will come. */
int wire_fd(const struct wire *wire);

/* Never waits. Sets `missed` if the kernel has dropped records. */
bool wire_next_exit(struct wire *wire, struct statement *statement, bool *missed);

/* Whether tasks that start now have their delays counted. */
bool wire_delays_are_on(void);
