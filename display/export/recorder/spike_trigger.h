/* A trigger picks the time around spikes out of a run's slices. Display thread. */
#pragma once

#include "config/settings.h"
#include "live/store/slice.h"

#define TRIGGER_BEFORE (30 * NSEC_PER_SEC)
#define TRIGGER_AFTER (10 * NSEC_PER_SEC)

struct trigger {
	struct trigger_rule rule;
	struct cpu_usage usage; /* of the second that is being added up */
	uint64_t span;		/* how much of it there is */
	uint64_t wanted_until;
	uint64_t picked_until;
};

/*
 * Takes each slice in turn. Returns the time from which all up to the slice's end is to be
 * written, which is that end if there is nothing. No time is given twice.
 */
uint64_t trigger_pick(struct trigger *trigger, const struct slice *slice);
