/*
 * A trace event is one line of --trace, still without its names. Each slice of a traced run has a
 * log of them, which the collector appends to and the display sorts.
 */
#pragma once

#include <stdint.h>

enum trace_event_kind {
	TRACE_EVENT_SAMPLE,
	TRACE_EVENT_BRANCH,
	TRACE_EVENT_SWITCH_IN,
	TRACE_EVENT_SWITCH_OUT,
	TRACE_EVENT_PREEMPTED,

	/* These have only a time and a count. */
	TRACE_EVENT_LOST,
	TRACE_EVENT_THROTTLED,
	TRACE_EVENT_LOST_TRACKING,
	TRACE_EVENT_UNWATCHED, /* a probe was disabled for `count` nanoseconds */
};

struct trace_event {
	uint64_t time;
	union {
		struct {
			uint64_t address;
			uint64_t target; /* of a branch, or the data that a sample touched */
		};
		struct {
			int32_t other_pid; /* of a switch, as in its record */
			int32_t other_tid;
		};
		struct {
			uint64_t count;
			uint16_t event; /* that was lost; may be EVENT_ANY */
		};
	};
	uint32_t samples; /* index in the slice's `by_epoch`; the rest is as in an entry */
	uint32_t stack;
	uint16_t task;
	uint16_t cpu;
	uint16_t payload;
	uint8_t end;
	uint8_t kind;
};
