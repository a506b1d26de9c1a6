#include "mmap_ring/open/clock_timers.h"

/* A faster clock hits any program's cycle anyway. A slower one has too few samples to split. */
#define INTERVAL_MIN (100 * NSEC_PER_USEC)
#define INTERVAL_MAX (100 * NSEC_PER_MSEC)

/* Each timer's period, in thousandths of the mean. Their rates add up to the whole rate. */
static const uint64_t stretches[] = { 951, 989, 1013, 1053 };

unsigned int timers_count(const struct plan *plan)
{
	uint64_t interval = plan_interval(plan);

	if ((plan->scope != SCOPE_SYSTEM && !plan->filtered) || !event_is_clock(&plan->event))
		return 1;
	return interval > INTERVAL_MIN && interval < INTERVAL_MAX ? G_N_ELEMENTS(stretches) : 1;
}

void timers_choose(struct plan *plan, unsigned int timer)
{
	struct perf_event_attr *attr = &plan->attrs[ROLE_SAMPLES];

	attr->sample_period =
		plan_interval(plan) * G_N_ELEMENTS(stretches) * stretches[timer] / 1000;
	attr->freq = 0;
}
