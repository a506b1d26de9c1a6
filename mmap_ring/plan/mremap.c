#include "mmap_ring/plan/mremap.h"

#include "mmap_ring/plan/trial.h"

#define TRACEPOINTS "syscalls:sys_enter_mremap,syscalls:sys_exit_mremap"
#define NOT_TRACED                                                                            \
	"for up to a second, memory that mremap moves is named after what lay there before: " \
	"tracing it needs root and the syscalls tracepoints"

static bool has_field(const struct event *event, const char *name)
{
	g_autofree char *field = g_strdup_printf(" %s;\toffset:%d;", name, SYSCALL_VALUES_OFFSET);

	return strstr(event->format ?: "", field);
}

static bool plan_call(struct lineup *lineup, struct plan *plan, const struct event *event,
		      uint16_t index)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	*plan = plan_switches(lanes_lead(&lineup->lanes));
	plan->event = *event;
	plan->index = index;
	/* Any thread of a target can move its memory, on any CPU. */
	if (plan->scope != SCOPE_COMMAND) {
		plan->scope = SCOPE_SYSTEM;
		plan->reach = REACH_ALL;
	}
	event_describe(event, attr);
	attr->context_switch = attr->exclude_kernel = 0;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	return pins_add(&lineup->pins, event) >= 0 && !trial_run(plan);
}

void mremap_add_events(struct lineup *lineup)
{
	const struct event *events;
	struct plan entry, exit;

	lineup->mremap = event_list_parse(TRACEPOINTS, lineup->machine->kernel, NULL);
	events = lineup->mremap ? lineup->mremap->events : NULL;
	lineup->traces_mremap = events && has_field(&events[0], "addr") &&
				has_field(&events[1], "ret") &&
				plan_call(lineup, &entry, &events[0], EVENT_MREMAP_ENTRY) &&
				plan_call(lineup, &exit, &events[1], EVENT_MREMAP_EXIT);
	if (lineup->traces_mremap) {
		lanes_add(&lineup->lanes, &entry);
		lanes_add(&lineup->lanes, &exit);
	} else {
		lineup_add_shortfall(lineup, NOT_TRACED);
	}
}
