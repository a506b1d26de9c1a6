#include "mmap_ring/open/ring_groups.h"

#include <string.h>
#include <unistd.h>

#include "mmap_ring/open/fallback.h"

static bool may_share(const struct plan *a, const struct plan *b)
{
	struct perf_event_attr attr = a->attrs[ROLE_SAMPLES];

	attr.config = b->attrs[ROLE_SAMPLES].config;
	/* In a shared ring, losses are counted by the index of a sampled event. */
	if (attr.type != PERF_TYPE_TRACEPOINT || plan_is_auxiliary(a) || plan_is_auxiliary(b))
		return false;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the kernel's ABI has no padding */
	return !memcmp(&attr, &b->attrs[ROLE_SAMPLES], sizeof(attr));
}

static struct ring_group *ring_group_for(struct ring_groups *groups, const struct plan *plan)
{
	for (unsigned int i = 0; i < groups->count; i++)
		if (may_share(groups->list[i].plans, plan) &&
		    !tracepoint_demux_find(&groups->list[i].demux, plan->event.config))
			return &groups->list[i];
	groups->list = g_renew(struct ring_group, groups->list, groups->count + 1);
	groups->list[groups->count] = (struct ring_group){};
	return &groups->list[groups->count++];
}

/* ktop's own scheduler events belong in a true profile, and cannot cause a feedback loop. */
static bool hides_ktop(const struct plan *plan)
{
	return plan_is_cpu_wide(plan) && !g_str_has_prefix(plan->event.name, "sched:");
}

static void join(struct ring_groups *groups, struct ring_group *group, const struct plan *plan)
{
	group->plans = g_renew(struct plan, group->plans, group->count + 1);
	group->plans[group->count++] = *plan;
	groups->plan_count++;
	if (plan->event.type == PERF_TYPE_TRACEPOINT)
		tracepoint_demux_add(&group->demux, plan->event.config,
				     (struct tracepoint_demux_entry){
					     .event = plan->index,
					     .hidden_pid = hides_ktop(plan) ? getpid() : 0 });
}

void ring_groups_add(struct ring_groups *groups, const struct plan *plan)
{
	join(groups, ring_group_for(groups, plan), plan);
}

void ring_groups_clear(struct ring_groups *groups)
{
	for (unsigned int i = 0; i < groups->count; i++) {
		g_free(groups->list[i].plans);
		tracepoint_demux_clear(&groups->list[i].demux);
	}
	g_free(groups->list);
	*groups = (struct ring_groups){};
}

bool ring_groups_add_stacks(struct ring_groups *on_demand, const struct ring_groups *groups,
			    GError **error)
{
	*on_demand = (struct ring_groups){ .list = g_new0(struct ring_group, groups->count) };
	for (unsigned int i = 0; i < groups->count && !plan_is_auxiliary(groups->list[i].plans);
	     i++) {
		on_demand->count++;
		for (unsigned int j = 0; j < groups->list[i].count; j++) {
			struct plan plan = groups->list[i].plans[j];

			if (!fallback_add_stacks(&plan, error))
				return false;
			join(on_demand, &on_demand->list[i], &plan);
		}
	}
	return true;
}

struct dump_levels ring_groups_dump_levels(const struct ring_groups *groups)
{
	const struct plan *chosen = ring_groups_first_plan(groups);
	uint64_t frequency = 0;
	bool one_frequency = true;
	struct dump_levels dump_levels;

	for (unsigned int i = 0; i < groups->count; i++) {
		const struct plan *plan = groups->list[i].plans;
		const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

		/* Among the events with dump levels, prefer one with a frequency. */
		if (plan_grows(plan) && (!plan_grows(chosen) || (attr->freq && !frequency)))
			chosen = plan;
		if (attr->freq) {
			one_frequency &= !frequency || frequency == attr->sample_freq;
			frequency = attr->sample_freq;
		}
	}
	dump_levels = plan_dump_levels(chosen);
	/* A level has one frequency for all events. If they differ, each event keeps its own. */
	for (unsigned int i = 0; i < dump_levels.count && !one_frequency; i++)
		dump_levels.levels[i] =
			(struct dump_level){ dump_levels.levels[i].dump_size, .slowdown = 1 };
	return dump_levels;
}
