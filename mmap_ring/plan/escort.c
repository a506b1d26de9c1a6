#include "mmap_ring/plan/escort.h"

#include "mmap_ring/plan/trial.h"

#define NO_STACKS                                                                                     \
	"short waits have no stacks, and queueing after a wake-up counts as blocked: run as root or " \
	"set perf_event_paranoid=1"
#define NO_STACKS_NOR_OTHERS                                                                       \
	"only your processes; short waits have no stacks, and queueing after a wake-up counts as " \
	"blocked: run as root"
#define NO_WAKINGS                                                                                \
	"queueing after a wake-up counts as blocked: sched:sched_waking needs root, outside any " \
	"pid namespace"

/* A thread that leaves the chosen CPUs or the cgroup must still be seen to run again. */
static bool needs_lookout(const struct plan *lead)
{
	const struct machine *machine = lead->machine;
	const struct cpu *end = plan_cpus_end(lead);

	for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
		if (!cpu->sampled)
			return true;
	return lead->scope == SCOPE_CGROUP;
}

static bool add_switches(struct lineup *lineup, uint16_t index, GError **error)
{
	struct plan plan = plan_switches(lanes_lead(&lineup->lanes));

	plan.index = index;
	if (index == EVENT_LOOKOUT && plan.scope == SCOPE_CGROUP) {
		plan.scope = SCOPE_SYSTEM;
		plan.reach = REACH_ALL;
	} else if (index == EVENT_LOOKOUT) {
		/* No trial: it has just opened on the chosen CPUs, and these may be offline. */
		plan.reach = REACH_OTHERS;
		lanes_add(&lineup->lanes, &plan);
		return true;
	}
	return lineup_add_switches(lineup, plan, error);
}

static uint32_t offset_of_pid(const char *format)
{
	const char *key = " pid;\toffset:", *field = strstr(format ?: "", key);

	return field ? strtoul(field + strlen(key), NULL, 10) : 0;
}

/* Any task or interrupt on any CPU may wake a target. Returns the offset of the tid, or 0. */
static uint32_t add_wakings(struct lineup *lineup)
{
	struct plan plan = plan_switches(lanes_lead(&lineup->lanes));
	struct perf_event_attr *attr = &plan.attrs[ROLE_SAMPLES];
	uint32_t offset;

	if (!machine_has_global_pids())
		return 0;
	lineup->waking = event_list_parse("sched:sched_waking", lineup->machine->kernel, NULL);
	if (!lineup->waking)
		return 0;
	plan.event = *lineup->waking->events;
	plan.index = EVENT_WAKINGS;
	plan.scope = SCOPE_SYSTEM;
	plan.reach = REACH_ALL;
	event_describe(&plan.event, attr);
	attr->context_switch = attr->exclude_kernel = 0;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	offset = offset_of_pid(plan.event.format);
	if (!offset || pins_add(&lineup->pins, &plan.event) < 0 || trial_run(&plan))
		return 0;
	lanes_add(&lineup->lanes, &plan);
	return offset;
}

static void tell_of_shortfall(struct lineup *lineup)
{
	const struct plan *lead = lanes_lead(&lineup->lanes);

	if (lead->attrs[ROLE_SAMPLES].exclude_kernel)
		lineup->shortfall = lead->scope == SCOPE_OWN ? NO_STACKS_NOR_OTHERS : NO_STACKS;
	else if (!lineup->waking_offset)
		lineup_add_shortfall(lineup, NO_WAKINGS);
}

bool escort_add(struct lineup *lineup, GError **error)
{
	lineup->has_lookout = needs_lookout(lanes_lead(&lineup->lanes));
	if (!add_switches(lineup, EVENT_SWITCHES, error) ||
	    (lineup->has_lookout && !add_switches(lineup, EVENT_LOOKOUT, error)))
		return false;
	lineup->waking_offset = add_wakings(lineup);
	tell_of_shortfall(lineup);
	return true;
}
