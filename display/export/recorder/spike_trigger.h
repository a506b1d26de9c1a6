/* Implements --trigger: picks the slices around a spike in CPU use. Display thread. */
#pragma once

#include "config/settings.h"
#include "live/store/run_info.h"
#include "live/store/slice.h"

#define TRIGGER_BEFORE (30 * NSEC_PER_SEC)
#define TRIGGER_AFTER (10 * NSEC_PER_SEC)

struct trigger {
	struct trigger_rule rule;
	unsigned int cpu_event; /* that tells the target's CPU time */
	struct cpu_usage usage; /* of the second that is being summed */
	uint64_t target_time;	/* likewise */
	uint64_t span;		/* how much of that second has passed */
	uint64_t wanted_until;
	uint64_t picked_until;
};

/* False if the rule needs the target's CPU time, and none of the run's events tells it. */
bool trigger_choose_event(struct trigger *trigger, const struct event_info *events);

/*
 * Call it for each slice in turn. Returns the start of the time to record, which ends with the
 * slice; if there is nothing to record, that is the slice's end. No time is returned twice.
 */
uint64_t trigger_pick(struct trigger *trigger, const struct slice *slice);
