#include "mmap_ring/open/counter_times.h"

#include "config/base/clock.h"

/* Before Linux 6.2, a task's software and hardware events switch at slightly different times. */
#define SWITCHING_MAX 0.08

/* Reading all the events of a run takes less time than this. */
#define SURPLUS_MAX (20 * NSEC_PER_MSEC)

/* Adds what the events of a ring have gained. Those of a level that is not in use are not read. */
static void read_ring(struct perf_fds *perf_fds, unsigned int ring, unsigned int level,
		      uint64_t *enabled, uint64_t *running)
{
	const struct kernel *kernel = perf_fds->kernel;
	bool tracks = !perf_fds->rings->list[ring].group;
	GArray *fds = perf_fds->fds->pdata[ring];

	for (unsigned int i = 0; i < fds->len; i++) {
		struct perf_fd *entry = &g_array_index(fds, struct perf_fd, i);
		bool was_in_use = entry->in_use;
		uint64_t words[4];

		entry->in_use = tracks || entry->level == level || !plan_grows(entry->plan);
		if ((!entry->in_use && !was_in_use) || entry->supplement || entry->only_tracks ||
		    kernel->read(kernel->context, entry->fd, words, sizeof(words)) <= 0)
			continue;
		/* A tracking event tells only its time running. */
		*enabled += words[1] - entry->time_enabled;
		*running += words[tracks ? 1 : 2] - entry->time_running;
		entry->time_enabled = words[1];
		entry->time_running = words[tracks ? 1 : 2];
	}
}

static bool covers_all(const struct plan *plan)
{
	for (const struct cpu *cpu = plan->machine->cpus; cpu < machine_end(plan->machine); cpu++)
		if (!plan_covers(plan, cpu))
			return false;
	return true;
}

/* For each CPU, how long the sampled tasks have run there. */
static uint64_t *read_task_times(struct perf_fds *tracking)
{
	const struct cpu_rings *rings = tracking->rings;
	const struct machine *machine = rings->plan->machine;
	uint64_t *times = g_new0(uint64_t, machine->possible_count), unused = 0;

	for (unsigned int i = 0; i < rings->count && !rings->list[i].group; i++)
		read_ring(tracking, i, 0, &unused, &times[rings->list[i].cpu - machine->cpus]);
	return times;
}

static void read_on_cpus(GArray *found, struct perf_fds *active, const struct ring_group *group,
			 unsigned int level)
{
	const struct machine *machine = group->plans->machine;
	g_autofree struct counter_time *times =
		g_new0(struct counter_time, machine->possible_count);

	for (unsigned int i = 0; i < active->rings->count; i++) {
		const struct cpu_ring *ring = &active->rings->list[i];
		struct counter_time *time = &times[ring->cpu - machine->cpus];

		if (ring->group != group)
			continue;
		time->event = group->plans->index;
		time->cpu = ring->cpu->number;
		read_ring(active, i, level, &time->enabled, &time->running);
	}
	for (unsigned int i = 0; i < machine->possible_count; i++)
		if (times[i].enabled)
			g_array_append_val(found, times[i]);
}

/*
 * A task has an event for each CPU. Each is enabled wherever the task runs, but running only on its
 * own CPU. So one CPU tells the time enabled, and it is read first, lest time seem to be missing.
 */
static struct counter_time read_on_tasks(struct perf_fds *active, const struct ring_group *group,
					 unsigned int level)
{
	const struct cpu_rings *rings = active->rings;
	struct counter_time time = { .event = group->plans->index, .cpu = -1 };
	const struct cpu *first = NULL;
	uint64_t unused = 0;

	for (unsigned int i = 0; i < rings->count; i++) {
		if (rings->list[i].group != group)
			continue;
		first = first ?: rings->list[i].cpu;
		if (rings->list[i].cpu == first)
			read_ring(active, i, level, &time.enabled, &time.running);
	}
	for (unsigned int i = 0; i < rings->count; i++)
		if (rings->list[i].group == group && rings->list[i].cpu != first)
			read_ring(active, i, level, &unused, &time.running);
	return time;
}

static uint64_t sum_covered(const struct plan *plan, const uint64_t *task_times)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < plan->machine->cpu_count; i++)
		sum += plan_covers(plan, &plan->machine->cpus[i]) ? task_times[i] : 0;
	return sum;
}

/*
 * The time enabled is of no use if some CPUs are left out. It also falls short when a task ends
 * that inherited the event. Then the tracking events tell how long the tasks have run.
 */
static void use_task_times(struct counter_time *time, const struct plan *plan,
			   const uint64_t *task_times)
{
	time->enabled = sum_covered(plan, task_times);
	if ((double)time->running > (double)time->enabled * (1 - SWITCHING_MAX))
		time->enabled = MIN(time->enabled, time->running);
}

static void carry_surplus(struct counter_time *time, uint64_t *surplus)
{
	uint64_t running = time->running + *surplus;

	time->running = MIN(running, time->enabled);
	*surplus = MIN(running - time->running, SURPLUS_MAX);
}

GArray *counter_times_read(struct counter_times *times, struct perf_fds *tracking,
			   struct perf_fds *active, unsigned int level, bool tasks_ended)
{
	const struct ring_groups *groups = active->rings->groups;
	/* With -i, the tracking events count children that are not sampled. */
	bool inherits = !active->rings->plan->settings->target.no_inherit;
	GArray *found = g_array_new(false, false, sizeof(struct counter_time));
	g_autofree uint64_t *task_times = NULL;

	for (const struct ring_group *group = groups->list; group < groups->list + groups->count;
	     group++) {
		const struct plan *plan = group->plans;
		struct counter_time time;

		if (!event_is_hardware(&plan->event))
			continue;
		if (plan_is_cpu_wide(plan)) {
			read_on_cpus(found, active, group, level);
			continue;
		}
		if (!inherits && !covers_all(plan))
			continue;
		if (inherits && !task_times)
			task_times = read_task_times(tracking);
		time = read_on_tasks(active, group, level);
		if (inherits && (tasks_ended || !covers_all(plan)))
			use_task_times(&time, plan, task_times);
		carry_surplus(&time, &times->surplus[time.event]);
		g_array_append_val(found, time);
	}
	return found;
}
