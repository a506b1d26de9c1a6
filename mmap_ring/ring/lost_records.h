/*
 * The account of what one ring missed. Collector thread.
 *
 * The kernel tells of an overflow twice: in a LOST record, but only once a later record fits, and
 * in a counter on the descriptor. Both are running totals of the same thing, so the truth is the
 * greater one. Each function returns how many more records are now known to be missing.
 */
#pragma once

#include "mmap_ring/ring/decode_record.h"

struct losses {
	uint64_t interval; /* nanoseconds between two samples */
	uint64_t tick;	   /* nanoseconds between two timer ticks */
	uint64_t recorded; /* the sum of LOST records */
	uint64_t reported;
	bool by_event; /* only counters tell of overflows: a LOST record is for all events */
	uint64_t throttled_event;
	uint64_t throttled_since; /* 0: it is not */
	uint64_t throttled_rest;  /* nanoseconds too few for another sample */
};

uint64_t losses_set_counter(struct losses *losses, uint64_t total);

/* Makes a `loss` of what is no record of its own. Returns whether there is any to tell of. */
bool losses_account(struct losses *losses, enum record_kind loss, enum decoded decoded,
		    struct record *record);
