/*
 * An account is what the kernel's task statistics say of a task for a stretch of time. A page has
 * the accounts of one slice: the accountant writes it, and from then on it is the display's.
 */
#pragma once

#include "live/store/epoch.h"

enum counter {
	COUNTER_CPU_WAIT, /* these four in nanoseconds */
	COUNTER_IO_WAIT,
	COUNTER_SWAP_WAIT,
	COUNTER_RECLAIM_WAIT,
	COUNTER_READ, /* bytes through system calls */
	COUNTER_WRITTEN,
	COUNTER_DISK_READ,
	COUNTER_DISK_WRITTEN,
	COUNTER_VOLUNTARY,
	COUNTER_FORCED,
	COUNTER_RESIDENT, /* bytes of the whole process; a level, where the others are sums */
	COUNTER_COUNT,
};

#define COUNTER_BIT(name) (1U << COUNTER_##name)

/* Those that need kernel.task_delayacct. */
#define COUNTERS_DELAYS (COUNTER_BIT(IO_WAIT) | COUNTER_BIT(SWAP_WAIT) | COUNTER_BIT(RECLAIM_WAIT))

struct account {
	uint64_t values[COUNTER_COUNT];
	uint64_t runtime;
	unsigned int known; /* a bit for each; any other value means nothing */
};

/* Why figures are missing, the gravest first. A set of them has a bit for each. */
enum account_gap {
	ACCOUNT_RECORDING,
	ACCOUNT_NO_FAMILY,
	ACCOUNT_NO_PRIVILEGE,
	ACCOUNT_BAD_VERSION,
	ACCOUNT_NO_THREAD,
	ACCOUNT_EXITS_MISSED,
	ACCOUNT_BEHIND,
	ACCOUNT_NO_EXITS,
	ACCOUNT_OLD_EXITS,
	ACCOUNT_NOT_BUILT,
	ACCOUNT_DELAYS_OFF,
	ACCOUNT_DELAYS_LATE,
	ACCOUNT_GAP_COUNT,
};

/* One line, with the cure. */
const char *account_explain(enum account_gap gap);

/*
 * A copy in an atomic rc box. A GRefString will not do: when one is freed, GLib takes any equal
 * string out of the table of interned ones.
 */
char *account_name(const char *text);

struct account_line {
	/* Its names are from account_name(). Lines that share `comm` agree in all the rest. */
	struct task task;
	struct account account;
};

struct account_page {
	uint64_t start; /* of its slice */
	uint64_t span;	/* between the two readings that it is the difference of */
	unsigned int gaps;
	GArray *lines; /* only of the threads that ran */
};

struct account_page *account_page_new(void);
void account_page_free(struct account_page *page);

/* 0 for NULL. */
uint64_t account_page_bytes(const struct account_page *page);
