#include "mmap_ring/events/event.h"

#include <string.h>

#include "config/base/errors.h"
#include "mmap_ring/events/generic_events.h"

/* W allows a group to be split, and ktop splits them all. */
#define MODIFIERS "ukhpPIGHW"

static const struct {
	char letter;
	const char *meaning;
} unsupported_modifiers[] = {
	{ 'S', "reading counters into samples" },
	{ 'D', "pinning to the PMU" },
	{ 'e', "exclusive use of the PMU" },
	{ 'b', "counting through BPF" },
	{ 'R', "retirement latency" },
};

static const char *unsupported_meaning(char letter)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unsupported_modifiers); i++)
		if (unsupported_modifiers[i].letter == letter)
			return unsupported_modifiers[i].meaning;
	return NULL;
}

bool event_are_modifiers(const char *letters)
{
	while (*letters && (strchr(MODIFIERS, *letters) || unsupported_meaning(*letters)))
		letters++;
	return !*letters;
}

bool event_modify(struct event *event, const char *letters, const char *text, GError **error)
{
	char stray = letters[strspn(letters, MODIFIERS)];
	bool all_levels = !strpbrk(letters, "ukh");

	event->user = all_levels || strchr(letters, 'u');
	event->kernel = all_levels || strchr(letters, 'k');
	event->hypervisor = all_levels || strchr(letters, 'h');
	event->exclude_idle = strchr(letters, 'I');
	event->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	event->exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
	event->precision = 0;
	for (const char *letter = letters; *letter; letter++)
		event->precision += *letter == 'p';
	event->best_precision = strchr(letters, 'P');
	if (event->best_precision)
		event->precision = EVENT_MAX_PRECISION;

	if (unsupported_meaning(stray))
		return option_error(error, "ktop does not have the modifier %c (%s) of '%s'", stray,
				    unsupported_meaning(stray), text);
	if (stray || event->precision > EVENT_MAX_PRECISION)
		return option_error(
			error,
			"bad modifiers in the event '%s'; give any of u, k, h, I, G, H, "
			"and p, pp, ppp or P",
			text);
	return true;
}

bool event_parse(struct event *event, const char *text, GError **error)
{
	const char *colon = strchrnul(text, ':');
	g_autofree char *name = g_strndup(text, colon - text);

	*event = (struct event){ .modifiers = colon, .generic = true };
	if (!generic_find(name, event))
		return generic_refuse(name, NULL, error);
	return event_modify(event, *colon ? colon + 1 : "", text, error);
}

struct event event_as_clock(const struct event *event)
{
	struct event clock = *event;

	/* After a slash, modifiers have no colon. */
	if (*event->modifiers && *event->modifiers != ':') {
		g_autofree char *modifiers = g_strconcat(":", event->modifiers, NULL);

		clock.modifiers = g_intern_string(modifiers);
	}
	clock.cpus = NULL;
	clock.name = "cpu-clock";
	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_CPU_CLOCK;
	return clock;
}

bool event_is_hardware(const struct event *event)
{
	return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
	       event->type != PERF_TYPE_BREAKPOINT;
}

bool event_is_cycles(const struct event *event)
{
	return event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES;
}

bool event_is_clock(const struct event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CPU_CLOCK ||
						     event->config == PERF_COUNT_SW_TASK_CLOCK);
}

void event_describe(const struct event *event, struct perf_event_attr *attr)
{
	attr->type = event->type;
	attr->config = event->config;
	attr->config1 = event->config1;
	attr->config2 = event->config2;
	attr->bp_type = event->bp_type;
	attr->exclude_idle = event->exclude_idle;
	attr->exclude_host = event->exclude_host;
	attr->exclude_guest = event->exclude_guest;
}
