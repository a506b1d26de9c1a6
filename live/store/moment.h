/*
 * A moment is one line of a trace, still without its names. A slice of a traced run has a log of
 * them, which the collector appends to and the display sorts.
 */
#pragma once

#include <stdint.h>

enum moment_kind {
	MOMENT_SAMPLE,
	MOMENT_BRANCH,
	MOMENT_SWITCH_IN,
	MOMENT_SWITCH_OUT,
	MOMENT_PREEMPTED,

	/* These have only a time and a count. */
	MOMENT_LOST,
	MOMENT_THROTTLED,
	MOMENT_LOST_TRACKING,
};

struct moment {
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
	uint32_t tally; /* whose epoch the rest refers to, as an entry's does */
	uint32_t stack;
	uint16_t task;
	uint16_t cpu;
	uint16_t detail;
	uint8_t end;
	uint8_t kind;
};
