#include "mmap_ring/perf_data/hybrid_events.h"

#include <string.h>

/*
 * PMU/NAME[,TERMS]/MODIFIERS. A raw encoding has no name, and means different things to each PMU.
 */
#define ON_CORE_PMU "^(?:cpu_|armv\\d+_|apple_)\\w+/([\\w.-]+)(?::(\\w*))?(?:,([^/]*))?/:?(\\w*)$"

enum {
	NAME = 1,
	INNER_MODIFIERS,
	TERMS,
	MODIFIERS,
	PARTS
};

/* A generic event has its PMU in the upper half of its config. */
static uint32_t pmu_of(const struct perf_event_attr *attr)
{
	bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;

	return generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
}

char *hybrid_common_name(const struct recorded_event *event)
{
	g_autoptr(GRegex) pattern = g_regex_new(ON_CORE_PMU, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	char **part;

	if (!g_regex_match(pattern, event->name, 0, &match))
		return pmu_of(&event->attr) && pmu_of(&event->attr) != event->attr.type
			       ? g_strdup(event->name)
			       : NULL;
	for (int i = 0; i < PARTS; i++)
		g_ptr_array_add(parts, g_match_info_fetch(match, i) ?: g_strdup(""));
	part = (char **)parts->pdata;
	if (*part[TERMS])
		return g_strconcat(part[NAME], "/", part[TERMS], "/", part[INNER_MODIFIERS],
				   part[MODIFIERS], NULL);
	return g_strconcat(part[NAME], ":", part[INNER_MODIFIERS], part[MODIFIERS], NULL);
}

bool hybrid_are_counterparts(const struct recorded_event *a, const struct recorded_event *b)
{
	return a->common_name && !g_strcmp0(a->common_name, b->common_name) &&
	       pmu_of(&a->attr) != pmu_of(&b->attr) && a->attr.freq == b->attr.freq &&
	       a->attr.sample_period == b->attr.sample_period;
}
