#include "display/export/recorder/spike_trigger.h"

/* Slices are as short as the refresh, and need not add up to a second exactly. */
#define NEARLY_A_SECOND (950 * NSEC_PER_MSEC)

bool trigger_choose_event(struct trigger *trigger, const struct event_info *events)
{
	for (unsigned int i = 0; i < events->run->event_count; i++) {
		if (events[i].tells_cpu_time && !events[i].has_waits) {
			trigger->cpu_event = i;
			return true;
		}
	}
	return !trigger->rule.of_target;
}

static bool is_spike(const struct trigger *trigger)
{
	const struct trigger_rule *rule = &trigger->rule;
	uint64_t part = rule->of_target ? trigger->target_time : trigger->usage.busy;
	uint64_t whole = rule->of_target ? trigger->span : trigger->usage.all;
	double excess = 100.0 * part - rule->percent * whole;

	return whole && (rule->or_equal ? excess >= 0 : excess > 0);
}

uint64_t trigger_pick(struct trigger *trigger, const struct slice *slice)
{
	uint64_t from = slice->start;

	trigger->usage.busy += slice->usage.busy;
	trigger->usage.all += slice->usage.all;
	if (trigger->rule.of_target)
		trigger->target_time += slice_read_counts(slice, trigger->cpu_event).task_cpu_time;
	trigger->span += slice->end - slice->start;
	if (trigger->span >= NEARLY_A_SECOND) {
		if (is_spike(trigger)) {
			from = slice->end - MIN(slice->end, trigger->span + TRIGGER_BEFORE);
			trigger->wanted_until = slice->end + TRIGGER_AFTER;
		}
		trigger->usage = (struct cpu_usage){};
		trigger->span = trigger->target_time = 0;
	}
	if (slice->start >= trigger->wanted_until)
		return slice->end;
	from = MAX(from, trigger->picked_until);
	trigger->picked_until = slice->end;
	return from;
}
