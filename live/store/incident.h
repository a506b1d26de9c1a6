/*
 * An incident is one line of a trace, still without its names. A slice of a traced run has a log of
 * them, which the collector appends to and the display sorts.
 */
#pragma once

#include <stdint.h>

enum incident_kind {
	INCIDENT_SAMPLE,
	INCIDENT_BRANCH,
	INCIDENT_SWITCH_IN,
	INCIDENT_SWITCH_OUT,
	INCIDENT_PREEMPTED,

	/* These have only a time and a count. */
	INCIDENT_LOST,
	INCIDENT_THROTTLED,
	INCIDENT_LOST_TRACKING,
	INCIDENT_UNWATCHED, /* a probe was out for `count` nanoseconds from then on */
};

struct incident {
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
