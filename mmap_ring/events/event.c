#include "mmap_ring/events/event.h"

#include <linux/perf_event.h>
#include <string.h>

#include "config/spelling.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct known_event {
	const char *name;
	const char *alias;
	uint32_t type;
	uint64_t config;
} known_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
};

static const struct known_event *find_event(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		if (!strcmp(name, known_events[i].name) || !g_strcmp0(name, known_events[i].alias))
			return &known_events[i];
	return NULL;
}

const char *event_name_of(uint32_t type, uint64_t config)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		if (known_events[i].type == type && known_events[i].config == config)
			return known_events[i].name;
	return NULL;
}

static bool refuse_name(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(known_events) + 1] = { 0 };
	g_autofree char *list = NULL;
	const char *nearest;

	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		names[i] = known_events[i].name;
	nearest = spelling_nearest(name, names);
	list = g_strjoinv(", ", (char **)names);
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    nearest ? "unknown event '%s'; did you mean '%s'?"
			    : "unknown event '%s'; choose one of %s",
		    name, nearest ?: list);
	return false;
}

static bool parse_modifiers(struct event *event, const char *letters)
{
	bool all_levels = !strpbrk(letters, "ukh");

	event->user = all_levels || strchr(letters, 'u');
	event->kernel = all_levels || strchr(letters, 'k');
	event->hypervisor = all_levels || strchr(letters, 'h');
	for (const char *letter = letters; *letter; letter++)
		event->precision += *letter == 'p';
	if (strchr(letters, 'P'))
		event->precision = EVENT_MAX_PRECISION;
	return !letters[strspn(letters, "ukhpP")] && event->precision <= EVENT_MAX_PRECISION;
}

bool event_parse(struct event *event, const char *text, GError **error)
{
	const char *colon = strchrnul(text, ':');
	g_autofree char *name = g_strndup(text, colon - text);
	const struct known_event *known = find_event(name);

	if (!known)
		return refuse_name(name, error);
	*event = (struct event){
		.name = known->name,
		.modifiers = colon,
		.type = known->type,
		.config = known->config,
		.generic = true,
	};
	if (parse_modifiers(event, *colon ? colon + 1 : ""))
		return true;
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    "bad modifiers in the event '%s'; give one event, with any of u, k, h, "
		    "and p, pp, ppp or P",
		    text);
	return false;
}

struct event event_as_clock(const struct event *event)
{
	struct event clock = *event;

	clock.name = "cpu-clock";
	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_CPU_CLOCK;
	return clock;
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
