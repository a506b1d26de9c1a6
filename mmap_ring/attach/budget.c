#include "mmap_ring/attach/budget.h"

#include <inttypes.h>
#include <string.h>

#include "mmap_ring/plan/timers.h"

#define SPARE_FILES 1024
/* Each holds over a kilobyte of the kernel's memory, and takes a system call to switch. */
#define MAX_TWINS 16384

/* Past the larger of these, a run on tasks moves to whole CPUs if it may. */
#define TASK_EVENTS 4096
#define TASK_EVENTS_PER_CPU 256

void budget_make_room(const struct kernel *kernel, uint64_t count)
{
	struct rlimit limit;

	if (kernel->file_limit(kernel->context, NULL, &limit) < 0 ||
	    limit.rlim_cur >= MIN(count + SPARE_FILES, limit.rlim_max))
		return;
	limit.rlim_cur = limit.rlim_max;
	if (!kernel->file_limit(kernel->context, &limit, NULL))
		g_info("raised the limit on open files to %" PRIu64, (uint64_t)limit.rlim_cur);
}

/* On one CPU, for one target and rung. */
static uint64_t count_events(const struct lanes *lanes)
{
	uint64_t count = lanes->plan_count;

	for (unsigned int i = 0; i < lanes->count; i++)
		count += timers_count(lanes->list[i].plans) - 1;
	return count;
}

static uint64_t room_under(uint64_t limit)
{
	return limit - MIN(limit / 2, SPARE_FILES);
}

void budget_fit_ladder(const struct outputs *outputs, uint64_t targets, struct ladder *ladder,
		       bool all_twins)
{
	const struct machine *machine = outputs->plan->machine;
	const struct kernel *kernel = machine->kernel;
	uint64_t each_rung = targets * machine->sampled_count * count_events(outputs->lanes);
	uint64_t needed = each_rung + targets * machine->cpu_count + outputs->count +
			  outputs->lanes->plan_count - 1;
	struct rlimit limit = { 0 };
	uint64_t room;

	budget_make_room(kernel, needed + MIN((ladder->count - !all_twins) * each_rung, MAX_TWINS));
	kernel->file_limit(kernel->context, NULL, &limit);
	room = room_under(limit.rlim_cur);
	room = MIN(room - MIN(room, needed), MAX_TWINS);
	/* The top rung goes last: it serves every stack that the others do. */
	while (ladder->count > 1 && (ladder->count - !all_twins) * each_rung > room) {
		g_info("too many descriptors for a dump of %u bytes", ladder->rungs[1].dump_size);
		ladder->count--;
		memmove(&ladder->rungs[1], &ladder->rungs[2],
			(ladder->count - 1) * sizeof(ladder->rungs[0]));
	}
	if (all_twins && each_rung > room)
		ladder->count = 0;
}

bool budget_has_room(const struct counters *counters, uint64_t targets)
{
	const struct outputs *outputs = counters->outputs;
	const struct machine *machine = outputs->plan->machine;
	const struct spares *spares = counters->spares;
	uint64_t rungs =
		counters->ladder.count + (spares && !spares->failure ? spares->ladder.count : 0);
	uint64_t needed = outputs->count + (spares && spares->list ? spares->list->len : 0) +
			  targets * (machine->cpu_count +
				     rungs * machine->sampled_count * outputs->lanes->plan_count);
	struct rlimit limit = { 0 };

	for (unsigned int i = 0; i < counters->fds->len; i++)
		needed += ((const GArray *)counters->fds->pdata[i])->len;
	budget_make_room(machine->kernel, needed);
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

/* With all twins and spares. It goes by the settings, as the plans are not known yet. */
static uint64_t count_for_thread(const struct lineup *lineup)
{
	const struct settings *settings = lineup->settings;
	const struct stack_settings *stacks = &settings->stacks;
	uint64_t sizes =
		stacks->method == STACKS_DWARF && !stacks->dump_size_given ? LADDER_MAX_RUNGS : 1;
	uint64_t twins = stacks->enabled ? sizes : settings->output.batch ? 1 : 1 + sizes;
	bool only_waits =
		settings->event.off_cpu && settings->output.batch && !settings->event.name;
	uint64_t events = lineup->asked->count + settings->event.off_cpu - only_waits;
	uint64_t others = 1 + (settings->event.off_cpu || settings->event.switches);

	return lineup->machine->cpu_count * others +
	       lineup->machine->sampled_count * events * twins;
}

char *budget_choose_filter(struct lineup *lineup)
{
	const struct machine *machine = lineup->machine;
	const struct target_settings *target = &lineup->settings->target;
	struct plan plan = { lineup->settings, machine,
			     .scope = target->pids || target->tids ? SCOPE_TASKS : SCOPE_USER };
	g_autoptr(GArray) targets = NULL;
	struct rlimit limit = { 0 };
	uint64_t needed, budget;

	if ((plan.scope == SCOPE_USER && !target->has_uid) || has_probes(lineup->asked) ||
	    !(targets = targets_list(&plan, 0, NULL)))
		return NULL;
	needed = targets->len * count_for_thread(lineup);
	machine->kernel->file_limit(machine->kernel->context, NULL, &limit);
	budget = MIN(MAX(TASK_EVENTS, TASK_EVENTS_PER_CPU * machine->cpu_count),
		     room_under(limit.rlim_max));
	/* Only so is a user's later process seen from its start. */
	lineup->filtered =
		(needed > budget || targets_follow_user(&plan)) && may_sample_cpus(machine);
	if (!lineup->filtered)
		return NULL;
	if (needed > budget)
		return g_strdup_printf(
			"sampled by CPU and filtered: the target's %u threads would take %" PRIu64
			" descriptors",
			targets->len, needed);
	g_info("sampled by CPU and filtered, to see the user's later processes");
	return NULL;
}
