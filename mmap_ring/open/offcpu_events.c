/*
 * Opens what --off-cpu needs besides the sampled events: the context switch records, which give
 * each wait its length, and sched:sched_waking. They run from start to stop. Main thread.
 */

#include "mmap_ring/open/evlist.h"
#include "mmap_ring/sys/arch.h"

/* Enough of a waker's stack to get out of the library that unlocks or writes. */
#define WAKER_DUMP_SIZE 512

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
static bool needs_outside_switches(const struct plan *first)
{
	const struct machine *machine = first->machine;
	const struct cpu *end = plan_cpus_end(first);

	for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++)
		if (!cpu->sampled)
			return true;
	return first->scope == SCOPE_CGROUP;
}

static bool add_switches(struct evlist *evlist, uint16_t index, GError **error)
{
	struct plan plan = plan_switches(ring_groups_first_plan(&evlist->groups));

	plan.index = index;
	if (index == EVENT_OUTSIDE_SWITCHES && plan.scope == SCOPE_CGROUP) {
		plan.scope = SCOPE_SYSTEM;
		plan.on_cpus = CPUS_ALL;
	} else if (index == EVENT_OUTSIDE_SWITCHES) {
		/*
		 * No try_open(): it has just opened on the chosen CPUs, and these may be offline.
		 */
		plan.on_cpus = CPUS_OTHERS;
		ring_groups_add(&evlist->groups, &plan);
		return true;
	}
	return evlist_add_switches(evlist, plan, error);
}

static uint32_t offset_of_pid(const char *format)
{
	const char *key = " pid;\toffset:", *field = strstr(format ?: "", key);

	return field ? strtoul(field + strlen(key), NULL, 10) : 0;
}

/* Its dump has one size, whatever those of the samples do. */
static void add_waker_stacks(struct plan *plan)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	plan->stacks = false;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->exclude_callchain_kernel = 1;
	attr->sample_max_stack = 1;
	attr->sample_regs_user = arch_register_mask();
	attr->sample_stack_user = WAKER_DUMP_SIZE;
}

/* Every wake-up of the machine pays for the dump, so it is only for who may see it. */
static bool shows_wakers(const struct settings *settings)
{
	const struct sort_order *sort = &settings->rows.sort;

	return !settings->output.batch ||
	       sort_order_has(sort, sort_order_find_payload_key(sort, "waker"));
}

/* Any task or interrupt on any CPU may wake a target. Returns the offset of the tid, or 0. */
static uint32_t add_wakings(struct evlist *evlist)
{
	struct plan plan = plan_switches(ring_groups_first_plan(&evlist->groups));
	uint32_t offset;

	if (!machine_has_global_pids())
		return 0;
	evlist->waking = event_list_parse("sched:sched_waking", evlist->machine->kernel, NULL);
	if (!evlist->waking)
		return 0;
	plan.scope = SCOPE_SYSTEM;
	plan.on_cpus = CPUS_ALL;
	if (shows_wakers(evlist->settings))
		add_waker_stacks(&plan);
	offset = offset_of_pid(evlist->waking->events->format);
	if (!offset ||
	    !evlist_plan_tracepoint(evlist, &plan, evlist->waking->events, EVENT_WAKINGS))
		return 0;
	ring_groups_add(&evlist->groups, &plan);
	return offset;
}

static void report_shortfall(struct evlist *evlist)
{
	const struct plan *first = ring_groups_first_plan(&evlist->groups);

	if (first->attrs[ROLE_SAMPLES].exclude_kernel)
		evlist->shortfall = first->scope == SCOPE_OWN ? NO_STACKS_NOR_OTHERS : NO_STACKS;
	else if (!evlist->waking_offset)
		evlist_add_shortfall(evlist, NO_WAKINGS);
}

bool offcpu_events_add(struct evlist *evlist, GError **error)
{
	evlist->has_outside_switches =
		needs_outside_switches(ring_groups_first_plan(&evlist->groups));
	if (!add_switches(evlist, EVENT_SWITCHES, error) ||
	    (evlist->has_outside_switches && !add_switches(evlist, EVENT_OUTSIDE_SWITCHES, error)))
		return false;
	evlist->waking_offset = add_wakings(evlist);
	report_shortfall(evlist);
	return true;
}
