#include "mmap_ring/open/fd_budget.h"

#include <inttypes.h>
#include <string.h>

#define SPARE_FILES 1024
/* Each holds over a kilobyte of the kernel's memory, and takes a system call to switch. */
#define MAX_OPTIONAL_FDS 16384

/* Past the larger of these, a run on tasks moves to whole CPUs if it may. */
#define TASK_EVENTS 4096
#define TASK_EVENTS_PER_CPU 256

void fd_budget_make_room(const struct kernel *kernel, uint64_t count)
{
	struct rlimit limit;

	if (kernel->file_limit(kernel->context, NULL, &limit) < 0 ||
	    limit.rlim_cur >= MIN(count + SPARE_FILES, limit.rlim_max))
		return;
	limit.rlim_cur = limit.rlim_max;
	if (!kernel->file_limit(kernel->context, &limit, NULL))
		g_info("raised the limit on open files to %" PRIu64, (uint64_t)limit.rlim_cur);
}

static uint64_t count_leaders(const struct ring_groups *groups)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < groups->count; i++)
		count += groups->list[i].plans->has_leader;
	return count;
}

/* On one CPU, for one target and dump level. */
static uint64_t count_events(const struct ring_groups *groups)
{
	uint64_t count = groups->plan_count + count_leaders(groups);

	for (unsigned int i = 0; i < groups->count; i++)
		count += plan_timer_count(groups->list[i].plans) - 1;
	return count;
}

static uint64_t room_under(uint64_t limit)
{
	return limit - MIN(limit / 2, SPARE_FILES);
}

void fd_budget_fit_dump_levels(const struct cpu_rings *rings, uint64_t targets,
			       struct dump_levels *dump_levels, bool all_optional)
{
	const struct machine *machine = rings->plan->machine;
	const struct kernel *kernel = machine->kernel;
	uint64_t each_level = targets * machine->sampled_count * count_events(rings->groups);
	uint64_t needed = each_level + targets * machine->cpu_count + rings->count +
			  rings->groups->plan_count - 1;
	struct rlimit limit = { 0 };
	uint64_t room;

	if (all_optional && plan_has_leaf_level(rings->plan))
		needed += each_level;
	fd_budget_make_room(kernel, needed + MIN((dump_levels->count - !all_optional) * each_level,
						 MAX_OPTIONAL_FDS));
	kernel->file_limit(kernel->context, NULL, &limit);
	room = room_under(limit.rlim_cur);
	room = MIN(room - MIN(room, needed), MAX_OPTIONAL_FDS);
	/* Drop the largest level last: it holds every stack that the others do. */
	while (dump_levels->count > 1 && (dump_levels->count - !all_optional) * each_level > room) {
		g_info("too many descriptors for a dump of %u bytes",
		       dump_levels->levels[1].dump_size);
		dump_levels->count--;
		memmove(&dump_levels->levels[1], &dump_levels->levels[2],
			(dump_levels->count - 1) * sizeof(dump_levels->levels[0]));
	}
	if (all_optional && each_level > room)
		dump_levels->count = 0;
}

bool fd_budget_has_room(const struct perf_fds *perf_fds, uint64_t targets)
{
	const struct cpu_rings *rings = perf_fds->rings;
	const struct machine *machine = rings->plan->machine;
	const struct reserved_events *reserved = perf_fds->reserved;
	uint64_t levels = perf_fds->dump_levels.count +
			  (reserved && !reserved->failure ? reserved->dump_levels.count : 0);
	uint64_t needed = rings->count + (reserved && reserved->list ? reserved->list->len : 0) +
			  targets * (machine->cpu_count +
				     levels * machine->sampled_count * count_events(rings->groups));
	struct rlimit limit = { 0 };

	for (unsigned int i = 0; i < perf_fds->fds->len; i++)
		needed += (uint64_t)((const GArray *)perf_fds->fds->pdata[i])->len *
			  (1 + (rings->list[i].group && rings->list[i].group->plans->has_leader));
	fd_budget_make_room(machine->kernel, needed);
	machine->kernel->file_limit(machine->kernel->context, NULL, &limit);
	return needed <= room_under(limit.rlim_cur);
}

/* On whole CPUs, a probe would be planted in every process that maps its file. */
static bool has_probes(const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (events->events[i].format && strstr(events->events[i].format, " __probe_"))
			return true;
	return false;
}

static bool may_sample_cpus(const struct machine *machine)
{
	const struct kernel *kernel = machine->kernel;
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
	};
	int fd = kernel->open(kernel->context, &attr, -1, machine->cpus->number, 0);

	if (fd >= 0)
		kernel->close(kernel->context, fd);
	return fd >= 0;
}

/* Including the optional events. It goes by the settings, as there are no plans yet. */
static uint64_t count_for_thread(const struct evlist *evlist)
{
	const struct settings *settings = evlist->settings;
	const struct stack_settings *stacks = &settings->stacks;
	uint64_t sizes =
		stacks->method == STACKS_DWARF && !stacks->dump_size_given ? DUMP_LEVELS_MAX : 1;
	uint64_t variants = stacks->enabled ? sizes : settings->output.batch ? 1 : 1 + sizes;
	bool only_waits = settings->event.off_cpu && settings->output.batch && !evlist->named;
	bool may_lead = settings->event.memory && event_is_hardware(evlist->asked->events);
	uint64_t events = evlist->asked->count + may_lead + settings->event.off_cpu - only_waits;
	uint64_t others = 1 + (settings->event.off_cpu || settings->event.switches);

	return evlist->machine->cpu_count * others +
	       evlist->machine->sampled_count * events * variants;
}

char *fd_budget_choose_filter(struct evlist *evlist)
{
	const struct machine *machine = evlist->machine;
	const struct target_settings *target = &evlist->settings->target;
	struct plan plan = { evlist->settings, machine,
			     .scope = target->pids || target->tids ? SCOPE_TASKS : SCOPE_USER };
	g_autoptr(GArray) targets = NULL;
	struct rlimit limit = { 0 };
	uint64_t needed, budget;

	if ((plan.scope == SCOPE_USER && !target->has_uid) || has_probes(evlist->asked) ||
	    !(targets = targets_list(&plan, 0, NULL)))
		return NULL;
	needed = targets->len * count_for_thread(evlist);
	machine->kernel->file_limit(machine->kernel->context, NULL, &limit);
	budget = MIN(MAX(TASK_EVENTS, TASK_EVENTS_PER_CPU * machine->cpu_count),
		     room_under(limit.rlim_max));
	/* Only CPU-wide events see a user's new process from its start. */
	evlist->filtered =
		(needed > budget || targets_follow_user(&plan)) && may_sample_cpus(machine);
	if (!evlist->filtered)
		return NULL;
	if (needed > budget)
		return g_strdup_printf(
			"sampled by CPU and filtered: the target's %u threads would take %" PRIu64
			" descriptors",
			targets->len, needed);
	g_info("sampled by CPU and filtered, to see the user's later processes");
	return NULL;
}
