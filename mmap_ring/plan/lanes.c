#include "mmap_ring/plan/lanes.h"

#include <string.h>
#include <unistd.h>

#include "mmap_ring/plan/fallback.h"

static bool may_share(const struct plan *a, const struct plan *b)
{
	struct perf_event_attr attr = a->attrs[ROLE_SAMPLES];

	attr.config = b->attrs[ROLE_SAMPLES].config;
	/* In a shared ring, losses are counted by the index of a sampled event. */
	if (attr.type != PERF_TYPE_TRACEPOINT || plan_is_escort(a) || plan_is_escort(b))
		return false;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the kernel's ABI has no padding */
	return !memcmp(&attr, &b->attrs[ROLE_SAMPLES], sizeof(attr));
}

static struct lane *lane_for(struct lanes *lanes, const struct plan *plan)
{
	for (unsigned int i = 0; i < lanes->count; i++)
		if (may_share(lanes->list[i].plans, plan) &&
		    !roll_find(&lanes->list[i].roll, plan->event.config))
			return &lanes->list[i];
	lanes->list = g_renew(struct lane, lanes->list, lanes->count + 1);
	lanes->list[lanes->count] = (struct lane){};
	return &lanes->list[lanes->count++];
}

/* What ktop does to the scheduler is part of any true account of it, and cannot feed on itself. */
static bool hides_ktop(const struct plan *plan)
{
	return plan_is_cpu_wide(plan) && !g_str_has_prefix(plan->event.name, "sched:");
}

static void join(struct lanes *lanes, struct lane *lane, const struct plan *plan)
{
	lane->plans = g_renew(struct plan, lane->plans, lane->count + 1);
	lane->plans[lane->count++] = *plan;
	lanes->plan_count++;
	if (plan->event.type == PERF_TYPE_TRACEPOINT)
		roll_add(&lane->roll, plan->event.config,
			 (struct roll_entry){ .event = plan->index,
					      .hidden_pid = hides_ktop(plan) ? getpid() : 0 });
}

void lanes_add(struct lanes *lanes, const struct plan *plan)
{
	join(lanes, lane_for(lanes, plan), plan);
}

void lanes_clear(struct lanes *lanes)
{
	for (unsigned int i = 0; i < lanes->count; i++) {
		g_free(lanes->list[i].plans);
		roll_clear(&lanes->list[i].roll);
	}
	g_free(lanes->list);
	*lanes = (struct lanes){};
}

bool lanes_add_stacks(struct lanes *standby, const struct lanes *lanes,
		      const struct settings *settings, GError **error)
{
	*standby = (struct lanes){ .list = g_new0(struct lane, lanes->count) };
	for (unsigned int i = 0; i < lanes->count && !plan_is_escort(lanes->list[i].plans); i++) {
		standby->count++;
		for (unsigned int j = 0; j < lanes->list[i].count; j++) {
			struct plan plan = lanes->list[i].plans[j];

			if (!fallback_add_stacks(&plan, settings, error))
				return false;
			join(standby, &standby->list[i], &plan);
		}
	}
	return true;
}

struct ladder lanes_ladder(const struct lanes *lanes)
{
	const struct plan *chosen = lanes_lead(lanes);
	uint64_t frequency = 0;
	bool one_frequency = true;
	struct ladder ladder;

	for (unsigned int i = 0; i < lanes->count; i++) {
		const struct plan *plan = lanes->list[i].plans;
		const struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

		/* Of those that grow, one with a frequency has the most to tell. */
		if (plan_grows(plan) && (!plan_grows(chosen) || (attr->freq && !frequency)))
			chosen = plan;
		if (attr->freq) {
			one_frequency &= !frequency || frequency == attr->sample_freq;
			frequency = attr->sample_freq;
		}
	}
	ladder = plan_ladder(chosen);
	/* A rung tells one frequency for all. Where they differ, each event keeps its own. */
	for (unsigned int i = 0; i < ladder.count && !one_frequency; i++)
		ladder.rungs[i] = (struct rung){ ladder.rungs[i].dump_size, .slowdown = 1 };
	return ladder;
}
