/* The causes that concern memory: growing, and running short. */
#include <unistd.h>

#include "live/query/container_name.h"
#include "live/why/causes.h"

/* Bytes a second, and the part of the readings in which it must rise. */
#define GROWTH_MIN (2 * MEGABYTE)
#define GROWTH_STEADY 0.7

/* Growth holds no thread up yet, so it goes after a busy core. */
#define GROWTH_WEIGHT 0.15

#define STALLED_MIN 0.1

static double growth_rate(const struct evidence *evidence, const struct process_row *row)
{
	double rate = (double)row->total.growth * NSEC_PER_SEC / (double)evidence->resources->span;

	return row->rises > 1 && row->rises >= GROWTH_STEADY * row->readings ? MAX(rate, 0) : 0;
}

/* The memory of a process that maps and unmaps all the time can rise by chance. */
static bool keeps_its_pages(const struct evidence *evidence, const struct group *group, double rate)
{
	return 4 * rate >=
	       group_rate(evidence, group, PROCESS_FAULTS) * (double)sysconf(_SC_PAGESIZE);
}

void weigh_growth(struct weighing *weighing, const struct group *group)
{
	const struct evidence *evidence = weighing->evidence;
	double rate = 0, fastest = 0, size = 0, weight = GROWTH_WEIGHT;
	struct extent extent = { .group = group }, faults;
	GString *text;

	for (size_t i = 0; i < group->processes->len; i++) {
		const struct process_row *row = group->processes->pdata[i];
		double own = growth_rate(evidence, row);

		if (own < GROWTH_MIN)
			continue;
		rate += own;
		size += (double)row->total.anonymous;
		extent.processes++;
		if (own > fastest) {
			fastest = own;
			extent.pid = row->total.pid;
		}
	}
	if (!extent.processes)
		return;
	if (weighing_has(weighing, group, FINDING_FAULTS)) {
		if (!keeps_its_pages(evidence, group, rate))
			return;
		weight = weighing_above_cpu(weighing, group, weight);
	}
	text = finding_begin(&extent);
	g_string_append_printf(text, " keeps growing by %.0f MB a second, to %.0f MB so far",
			       rate / MEGABYTE, size / MEGABYTE);
	faults = extent_measure(evidence, group, DOING(FAULTS), 0, NULL);
	if (faults.place.in_application) {
		extent.place = faults.place;
		g_string_append_printf(text, "; it touches new pages in %s", faults.place.function);
	}
	finding_add(weighing, FINDING_MEMORY, &extent, text, weight);
}

const struct cgroup_limit *group_reached_memory_limit(const struct group *group)
{
	for (size_t i = 0; i < group->processes->len; i++) {
		const struct process_row *row = group->processes->pdata[i];

		if (row->limits[LIMIT_MEMORY] && row->limits[LIMIT_MEMORY]->hits)
			return row->limits[LIMIT_MEMORY];
	}
	return NULL;
}

/* At a limit, pages have to be read in because reclaim took them. */
void weigh_reclaim(struct weighing *weighing, const struct group *group)
{
	const struct cgroup_limit *limit = group_reached_memory_limit(group);
	unsigned int activities = DOING(RECLAIM) | DOING(MEMORY) | (limit ? DOING(PAGE_IN) : 0);
	struct extent extent =
		extent_measure(weighing->evidence, group, activities, STALLED_MIN, NULL);
	GString *text;

	/* Without waits, a thread's time is only that on a CPU. */
	if (extent.load < STALLED_MIN)
		return;
	text = finding_begin(&extent);
	g_string_append_printf(text, " spends %.0f%% of its time on memory reclaim and paging",
			       100 * (weighing->evidence->has_waits
					      ? extent.share
					      : extent.load / extent.threads));
	extent_say_where(text, &extent);
	if (limit)
		g_string_append_printf(text, "; its cgroup is at its limit of %.0f MB",
				       (double)limit->limit / MEGABYTE);
	finding_add(weighing, FINDING_MEMORY, &extent, text,
		    weighing_above_cpu(weighing, group, extent.load));
}

static void weigh_memory_limit(struct weighing *weighing, const struct cgroup_limit *limit)
{
	const GPtrArray *groups = weighing->evidence->groups;
	double stalled = MIN((double)limit->stalled / (double)limit->span, 1);
	struct extent extent = { .processes = 1 };
	g_autofree char *owner = NULL;
	uint64_t largest = 0;
	GString *text;

	if (!limit->oom_kills && (!limit->hits || stalled < STALLED_MIN))
		return;
	for (size_t i = 0; i < groups->len; i++) {
		const struct process_row *row = group_find_limited(groups->pdata[i], limit);

		if (row && !limit->oom_kills &&
		    weighing_has(weighing, groups->pdata[i], FINDING_MEMORY))
			return;
		if (row && row->total.resident >= largest) {
			largest = row->total.resident;
			extent.group = groups->pdata[i];
			extent.pid = row->total.pid;
		}
	}
	if (!extent.group)
		return;
	owner = container_of_cgroup(limit->path);
	text = g_string_new(*owner != '[' ? owner : extent.group->comm);
	g_string_append_printf(text, " is at its memory limit of %.0f MB",
			       (double)limit->limit / MEGABYTE);
	if (limit->oom_kills)
		g_string_append_printf(
			text, "; the OOM killer ended %" G_GUINT64_FORMAT " of its processes",
			limit->oom_kills);
	else
		g_string_append_printf(text, ", and stalls on that %.0f%% of the time",
				       100 * stalled);
	finding_add(weighing, FINDING_MEMORY, &extent, text, stalled + (double)limit->oom_kills);
}

void weigh_memory_limits(struct weighing *weighing)
{
	const struct resource_table *resources = weighing->evidence->resources;

	for (size_t i = 0; i < resources->limit_count; i++)
		if (resources->limits[i].kind == LIMIT_MEMORY)
			weigh_memory_limit(weighing, &resources->limits[i]);
}
