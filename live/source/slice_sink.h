/*
 * A feed is the collector thread as the session sees it, whether its records come from the kernel
 * or from a recording.
 */
#pragma once

#include "live/collect/collector.h"
#include "live/session.h"

struct slice_sink {
	const struct settings *settings;
	struct collector *collector; /* NULL for an archive */
	struct mailbox inbox;	     /* readings */
	struct mailbox outbox;	     /* slices */

	atomic_bool stop_asked;		       /* then ring the inbox */
	atomic_uint_fast64_t bytes_in_transit; /* the display subtracts what it takes */
	_Atomic enum session_state state;      /* changes after the last slice is posted */
};

/* Collector thread. Posts the slices that can be sealed, as collector_take_slice() has it. */
void sink_post_slices(struct slice_sink *sink, uint64_t overdue);

void sink_post(struct slice_sink *sink, struct slice *slice);

/* Sleeps until the inbox is rung, or `fd` is readable. */
void sink_wait(struct slice_sink *sink, int fd);

/* An input waits for the display, rather than run far ahead of it. */
void sink_wait_for_room(struct slice_sink *sink);

/* Posts the last slices, and then the state. */
void sink_end(struct slice_sink *sink, enum session_state state);
