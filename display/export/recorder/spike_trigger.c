#include "display/export/recorder/spike_trigger.h"

/* Slices are as short as the refresh, and need not add up to a second exactly. */
#define NEARLY_A_SECOND (950 * NSEC_PER_MSEC)

static bool is_spike(const struct trigger_rule *rule, const struct cpu_usage *usage)
{
	double excess = 100.0 * usage->busy - rule->percent * usage->all;

	return usage->all && (rule->or_equal ? excess >= 0 : excess > 0);
}

uint64_t trigger_pick(struct trigger *trigger, const struct slice *slice)
{
	uint64_t from = slice->start;

	trigger->usage.busy += slice->usage.busy;
	trigger->usage.all += slice->usage.all;
	trigger->span += slice->end - slice->start;
	if (trigger->span >= NEARLY_A_SECOND) {
		if (is_spike(&trigger->rule, &trigger->usage)) {
			from = slice->end - MIN(slice->end, trigger->span + TRIGGER_BEFORE);
			trigger->wanted_until = slice->end + TRIGGER_AFTER;
		}
		trigger->usage = (struct cpu_usage){};
		trigger->span = 0;
	}
	if (slice->start >= trigger->wanted_until)
		return slice->end;
	from = MAX(from, trigger->picked_until);
	trigger->picked_until = slice->end;
	return from;
}
