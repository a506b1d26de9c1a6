/* The causes that concern CPU time: using all there is, and being denied it. */
#include "live/query/container_name.h"
#include "live/why/causes.h"

/* A thread, or a machine, that is this busy has no room for a burst. */
#define SATURATED 0.7

/* Of a group's CPU time, for the finding to be named after it. */
#define MOSTLY 0.6
#define GC_SHARE 0.3
#define FAULTS_SHARE 0.3

/* A second; for when no stack shows the kernel's part. */
#define FAULTS_MANY 50000

#define THROTTLED_MIN 0.05

/* Running is progress, so a busy core counts for less than a stalled thread. */
#define CORE_WEIGHT 0.5

#define DOING_WANTING_CPU (DOING_ON_CPU | DOING(QUEUED) | DOING(GIL))

void say_cores(GString *text, double cores)
{
	g_string_append_printf(text, "%.*f cores", cores < 0.95 ? 2 : 1, cores);
}

void say_busiest(GString *text, const struct evidence *evidence, const struct group *group)
{
	const struct resource_table *resources = evidence->resources;

	for (size_t i = 0; i < resources->process_count; i++) {
		const struct process_row *row = &resources->processes[i];
		double cores = (double)row->total.sums[PROCESS_RUNTIME] / (double)resources->span;

		if (cores < LOAD_MIN / 2)
			return;
		if (group && g_ptr_array_find(group->processes, row, NULL))
			continue;
		g_string_append_printf(text, "; the busiest %sprocess is %s (pid %d), with ",
				       group ? "other " : "", row->total.comm, row->total.pid);
		say_cores(text, cores);
		return;
	}
}

static void say_quota(GString *text, const struct extent *extent, const struct cgroup_limit *quota)
{
	g_autofree char *owner = container_of_cgroup(quota->path);
	bool named = *owner != '[';

	g_string_append_printf(text,
			       "%s is throttled by its CPU quota of %.3g cores, %.0f%% of the time",
			       named ? owner : extent->group->comm, quota_cores(quota),
			       100 * quota_throttled_share(quota));
	if (named || extent->place.function)
		g_string_append_printf(text, "; it runs %s",
				       extent->place.function ?: extent->group->comm);
}

/* A quota also stretches every wait for a thread that it has stopped, so it outweighs those. */
static void weigh_quota(struct weighing *weighing, const struct cgroup_limit *quota)
{
	const unsigned int held_up = DOING(THROTTLED) | DOING(QUEUED) | DOING(LOCK) | DOING(GIL);
	const struct evidence *evidence = weighing->evidence;
	const struct group *busiest = NULL;
	struct extent extent;
	double load = 0;
	GString *text;

	for (size_t i = 0; i < evidence->groups->len; i++) {
		const struct group *group = evidence->groups->pdata[i];

		if (!group_find_limited(group, quota))
			continue;
		load += group_load(evidence, group, held_up);
		weighing_note(weighing, group, FINDING_QUOTA);
		if (!busiest || group_cores(evidence, group) > group_cores(evidence, busiest))
			busiest = group;
	}
	if (!busiest)
		return;
	extent = extent_measure(evidence, busiest, DOING_ON_CPU, 0, NULL);
	extent.pid = group_find_limited(busiest, quota)->total.pid;
	extent.processes = busiest->processes->len;
	text = g_string_new(NULL);
	say_quota(text, &extent, quota);
	finding_add(weighing, FINDING_QUOTA, &extent, text,
		    load + 2 * quota_throttled_share(quota));
}

void weigh_quotas(struct weighing *weighing)
{
	const struct resource_table *resources = weighing->evidence->resources;

	for (size_t i = 0; i < resources->limit_count; i++)
		if (resources->limits[i].kind == LIMIT_CPU &&
		    quota_throttled_share(&resources->limits[i]) >= THROTTLED_MIN)
			weigh_quota(weighing, &resources->limits[i]);
}

static bool is_saturated(const struct evidence *evidence, const struct group *group, double cores)
{
	if (cores >= SATURATED * MAX((double)evidence->cpus - 1, 1))
		return true;
	for (size_t i = 0; i < group->threads->len; i++)
		if ((double)thread_time(group->threads->pdata[i], DOING_WANTING_CPU) >=
		    SATURATED * (double)evidence->span)
			return true;
	return false;
}

static double kernel_share(const struct evidence *evidence, const struct group *group)
{
	double system = group_rate(evidence, group, PROCESS_SYSTEM);

	if (evidence->sees_kernel)
		return group_load(evidence, group, DOING_IN_KERNEL) /
		       group_load(evidence, group, DOING_ON_CPU);
	return system / MAX(system + group_rate(evidence, group, PROCESS_USER), 1);
}

/* Helper threads that hardly run are not counted among those that use the CPU. */
static bool runs_much(const struct evidence *evidence, const struct thread_times *thread)
{
	return thread_time(thread, DOING_ON_CPU) >= evidence->span / 100;
}

/* All of them count if the work is spread over many short lives. */
static struct extent measure_busy(const struct evidence *evidence, const struct group *group)
{
	struct extent busy = extent_measure(evidence, group, DOING_ON_CPU, 0, runs_much);

	if (2 * busy.load < group_load(evidence, group, DOING_ON_CPU))
		return extent_measure(evidence, group, DOING_ON_CPU, 0, NULL);
	return busy;
}

bool group_is_in_gc(const struct evidence *evidence, const struct group *group)
{
	double collecting = group_load(evidence, group, DOING(GC));

	return collecting >= LOAD_MIN && collecting >= GC_SHARE * group_cores(evidence, group);
}

bool group_is_faulting(const struct evidence *evidence, const struct group *group)
{
	double cores = group_cores(evidence, group);
	double faulting = group_load(evidence, group, DOING(FAULTS));

	if (faulting >= LOAD_MIN / 2 && faulting >= FAULTS_SHARE * cores)
		return true;
	return cores >= LOAD_MIN && group_rate(evidence, group, PROCESS_FAULTS) >= FAULTS_MANY &&
	       kernel_share(evidence, group) >= MOSTLY;
}

static void say_cpu_waits(GString *text, const struct evidence *evidence, const struct group *group)
{
	double queued = group_load(evidence, group, DOING(QUEUED));

	if (group_load(evidence, group, DOING(GIL)) >= LOAD_MIN)
		g_string_append(text, "; its threads take turns at the GIL");
	else if (queued >= 1)
		g_string_append_printf(text, "; on average %.1f of its threads wait for a CPU",
				       queued);
}

void weigh_cpu(struct weighing *weighing, const struct group *group)
{
	const struct evidence *evidence = weighing->evidence;
	double cores = group_cores(evidence, group), faults;
	unsigned int activities = DOING_ON_CPU;
	enum finding_kind kind = FINDING_CPU;
	bool faulting, collecting;
	struct extent busy, extent;
	GString *text;

	if (cores < LOAD_MIN || !group_load(evidence, group, DOING_ON_CPU) ||
	    weighing_has(weighing, group, FINDING_QUOTA))
		return;
	collecting = group_is_in_gc(evidence, group);
	faulting = group_is_faulting(evidence, group);
	if (!collecting && !faulting && !is_saturated(evidence, group, cores))
		return;
	busy = measure_busy(evidence, group);
	text = finding_begin(&busy);
	g_string_append(text, " uses ");
	say_cores(text, cores);
	if (collecting) {
		g_string_append_printf(text, ", %.0f%% of that for garbage collection",
				       100 * group_load(evidence, group, DOING(GC)) / cores);
		activities &= ~DOING(GC);
	} else if (faulting) {
		kind = FINDING_FAULTS;
		if ((faults = group_rate(evidence, group, PROCESS_FAULTS)) >= 1)
			g_string_append_printf(text, " with %.0f page faults a second", faults);
		else
			g_string_append(text, " with many page faults");
		if (group_load(evidence, group, DOING(FAULTS)))
			activities = DOING(FAULTS);
	} else if (kernel_share(evidence, group) >= MOSTLY) {
		kind = FINDING_KERNEL;
		g_string_append_printf(text, " (%.0f%% kernel time)",
				       100 * kernel_share(evidence, group));
	}
	extent = extent_measure(evidence, group, activities, 0, NULL);
	if (!collecting)
		extent_say_where(text, &extent);
	else if (extent.place.in_application)
		g_string_append_printf(text, "; otherwise it runs %s", extent.place.function);
	if (extent.heaviest)
		busy.place = extent.place;
	say_cpu_waits(text, evidence, group);
	finding_add(weighing, kind, &busy, text, CORE_WEIGHT * cores);
}

/* How much `holder` ran on the CPUs that `group` waited for, from 0 to 1. */
static double held_share(const struct evidence *evidence, const struct group *group,
			 const struct group *holder)
{
	double held = 0, queued = 0;

	for (size_t cpu = 0; cpu < group->cpus->len; cpu++) {
		double time = (double)g_array_index(group->cpus, struct cpu_times, cpu).queued;

		queued += time;
		if (cpu < holder->cpus->len)
			held += time *
				(double)g_array_index(holder->cpus, struct cpu_times, cpu).ran;
	}
	return held / MAX(queued, 1) / (double)evidence->span;
}

static const struct group *find_holder(const struct evidence *evidence, const struct group *group)
{
	const struct group *holder = NULL;
	double most = SHARE_MIN;

	for (size_t i = 0; i < evidence->groups->len; i++) {
		const struct group *other = evidence->groups->pdata[i];
		double share = other == group ? 0 : held_share(evidence, group, other);

		if (share > most) {
			most = share;
			holder = other;
		}
	}
	return holder;
}

double weighing_above_cpu(const struct weighing *weighing, const struct group *group, double weight)
{
	for (size_t i = 0; i < weighing->findings->len; i++) {
		const struct finding *finding =
			&g_array_index(weighing->findings, struct finding, i);

		if (finding_is_of(finding, group) &&
		    (finding->kind == FINDING_CPU || finding->kind == FINDING_KERNEL ||
		     finding->kind == FINDING_FAULTS))
			weight = MAX(weight, finding->weight * 1.01);
	}
	return weight;
}

/* A group that mostly waits behind its own threads is short of CPUs, as weigh_cpu() has said. */
void weigh_run_queue(struct weighing *weighing, const struct group *group)
{
	const struct evidence *evidence = weighing->evidence;
	struct extent extent =
		extent_measure(evidence, group, DOING(QUEUED), THREAD_SHARE_MIN, NULL);
	const struct group *holder;
	double weight = extent.load;
	GString *text;

	if (extent.load < LOAD_MIN || extent.share < SHARE_MIN ||
	    weighing_has(weighing, group, FINDING_QUOTA) ||
	    held_share(evidence, group, group) >= MOSTLY)
		return;
	text = finding_begin(&extent);
	g_string_append_printf(text, " waits %.0f%% of its time for a CPU", 100 * extent.share);
	extent_say_where(text, &extent);
	if ((holder = find_holder(evidence, group))) {
		struct extent running = measure_busy(evidence, holder);

		g_string_append(text, "; ");
		extent_say_who(text, &running);
		g_string_append_printf(text, " holds that CPU %.0f%% of the time",
				       100 * MIN(held_share(evidence, group, holder), 1));
		/* The sentence names the holder too, so it goes before the holder's own. */
		weight = weighing_above_cpu(weighing, holder, weight);
	} else {
		say_busiest(text, evidence, group);
	}
	finding_add(weighing, FINDING_RUNQUEUE, &extent, text, weight);
}
