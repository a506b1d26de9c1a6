/*
 * The kernel writes no record for mremap(), so --mem traces the system call. Its samples go to
 * EVENT_MREMAP_ENTRY and EVENT_MREMAP_EXIT. Main thread.
 */

#include "mmap_ring/open/evlist.h"

#define TRACEPOINTS "syscalls:sys_enter_mremap,syscalls:sys_exit_mremap"
#define NOT_TRACED                                                                            \
	"for up to a second, memory that mremap moves is named after what lay there before: " \
	"tracing it needs root and the syscalls tracepoints"

static bool has_field(const struct event *event, const char *name)
{
	g_autofree char *field = g_strdup_printf(" %s;\toffset:%d;", name, SYSCALL_VALUES_OFFSET);

	return strstr(event->format ?: "", field);
}

static bool plan_call(struct evlist *evlist, struct plan *plan, const struct event *event,
		      uint16_t index)
{
	*plan = plan_switches(ring_groups_first_plan(&evlist->groups));
	/* Any thread of a target can move its memory, on any CPU. */
	if (plan->scope != SCOPE_COMMAND) {
		plan->scope = SCOPE_SYSTEM;
		plan->on_cpus = CPUS_ALL;
	}
	return evlist_plan_tracepoint(evlist, plan, event, index);
}

void mremap_events_add(struct evlist *evlist)
{
	const struct event *events;
	struct plan entry, exit;

	evlist->mremap = event_list_parse(TRACEPOINTS, evlist->machine->kernel, NULL);
	events = evlist->mremap ? evlist->mremap->events : NULL;
	evlist->traces_mremap = events && has_field(&events[0], "addr") &&
				has_field(&events[1], "ret") &&
				plan_call(evlist, &entry, &events[0], EVENT_MREMAP_ENTRY) &&
				plan_call(evlist, &exit, &events[1], EVENT_MREMAP_EXIT);
	if (evlist->traces_mremap) {
		ring_groups_add(&evlist->groups, &entry);
		ring_groups_add(&evlist->groups, &exit);
	} else {
		evlist_add_shortfall(evlist, NOT_TRACED);
	}
}
