/*
 * Counts the records that one ring has lost. Collector thread.
 *
 * The kernel reports an overflow twice: in a LOST record, which is written only once a later record
 * fits, and through PERF_FORMAT_LOST. Both add up to the same total, so the greater sum is the true
 * one. Each function returns how many more records are now known to be missing.
 */
#pragma once

#include "mmap_ring/ring/decode_record.h"

struct losses {
	uint64_t interval; /* nanoseconds between two samples */
	uint64_t tick;	   /* nanoseconds between two timer ticks */
	uint64_t recorded; /* the sum of LOST records */
	uint64_t reported;
	bool by_event; /* use only PERF_FORMAT_LOST: a LOST record is for all events */
	uint64_t throttled_event;
	uint64_t throttled_since; /* 0: it is not */
	uint64_t throttled_rest;  /* nanoseconds too few for another sample */
};

uint64_t losses_set_counter(struct losses *losses, uint64_t total);

/* Turns a lost, throttle or malformed record into a `loss`. Returns whether to report it. */
bool losses_account(struct losses *losses, enum record_kind loss, enum decoded decoded,
		    struct record *record);
