/*
 * A feed is the collector thread as the session sees it, whether its records come from the kernel
 * or from a recording.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/session.h"

struct feed {
	const struct settings *settings;
	struct collector *collector; /* NULL for an archive */
	struct mailbox inbox;	     /* readings */
	struct mailbox outbox;	     /* slices */

	atomic_bool stop_asked;		       /* then ring the inbox */
	atomic_uint_fast64_t bytes_in_transit; /* the display subtracts what it takes */
	_Atomic enum session_state state;      /* changes after the last slice is posted */
};

/* Collector thread. Posts the slices that can be sealed, as collector_take_slice() has it. */
void feed_post_slices(struct feed *feed, uint64_t overdue);

void feed_post(struct feed *feed, struct slice *slice);

/* Sleeps until the inbox is rung, or `fd` is readable. */
void feed_wait(struct feed *feed, int fd);

/* An input waits for the display, rather than run far ahead of it. */
void feed_wait_for_room(struct feed *feed);

/* Posts the last slices, and then the state. */
void feed_end(struct feed *feed, enum session_state state);
