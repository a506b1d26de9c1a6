#include "mmap_ring/sampled_event.h"

#include "config/settings.h"

/* With an optional PMU before it and modifiers after it. A recording has only the name. */
#define CYCLES "^(\\w+/)?(cpu[-_]|ref-|bus-)?cycles([:/].*)?$"

bool sampled_event_tells_cpu_time(const struct sampled_event *event)
{
	if (event->weighs_time)
		return event->decoder != DECODER_WAITS && !event->is_sum;
	return event->frequency && g_regex_match_simple(CYCLES, event->name, G_REGEX_RAW, 0);
}

uint64_t sampled_event_interval(const struct sampled_event *event)
{
	return event->frequency ? NSEC_PER_SEC / event->frequency : event->period;
}
