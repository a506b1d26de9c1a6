#include "mmap_ring/events/generic_events.h"

#include <string.h>

#include "config/base/errors.h"
#include "config/base/spelling.h"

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
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
};

#define SPELLINGS_MAX 5

/* A cache event's name has up to three parts. These tables are in the order of the kernel's ids. */
struct part {
	const char *spellings[SPELLINGS_MAX]; /* the one to show first */
	unsigned int operations;	      /* of a cache: a bit for each that it has */
};

static const struct part caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, 07 },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, 05 },
	{ { "LLC", "L2" }, 07 },
	{ { "dTLB", "d-tlb", "Data-TLB" }, 07 },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, 01 },
	{ { "branch", "bpu", "btb", "bpc" }, 01 },
	{ { "node" }, 07 },
};

/* The second spelling is the plural. */
static const struct part operations[] = {
	{ .spellings = { "load", "loads", "read" } },
	{ .spellings = { "store", "stores", "write" } },
	{ .spellings = { "prefetch", "prefetches", "speculative-read", "speculative-load" } },
};

static const struct part results[] = {
	{ .spellings = { "refs", "reference", "ops", "access" } },
	{ .spellings = { "misses", "miss" } },
};

/* Steps over the part that `*text` starts with, and the dash after it. Returns its id, or -1. */
static int take_part(const char **text, const struct part *parts, size_t count)
{
	for (size_t id = 0; id < count; id++) {
		for (const char *const *word = parts[id].spellings; *word; word++) {
			size_t length = strlen(*word);
			const char *end;

			if (g_ascii_strncasecmp(*text, *word, length))
				continue;
			end = *text + length;
			if (!*end || (*end == '-' && end[1])) {
				*text = end + !!*end;
				return id;
			}
		}
	}
	return -1;
}

/* NULL if the cache has no such operation. */
static const char *name_cache_event(size_t cache, size_t operation, bool misses)
{
	g_autofree char *name = NULL;

	if (!(caches[cache].operations & 1U << operation))
		return NULL;
	name = g_strconcat(caches[cache].spellings[0], "-",
			   operations[operation].spellings[!misses], misses ? "-misses" : "", NULL);
	return g_intern_string(name);
}

static bool find_cache_event(const char *text, struct event *event)
{
	int cache = take_part(&text, caches, G_N_ELEMENTS(caches));
	int operation = take_part(&text, operations, G_N_ELEMENTS(operations));
	int result = take_part(&text, results, G_N_ELEMENTS(results));
	const char *name;

	/* Without them, it means loads, whether they hit or miss. */
	operation = MAX(operation, 0);
	result = MAX(result, 0);
	name = cache < 0 || *text ? NULL : name_cache_event(cache, operation, result);
	if (!name)
		return false;
	event->name = name;
	event->type = PERF_TYPE_HW_CACHE;
	event->config = cache | operation << 8 | result << 16;
	return true;
}

bool generic_find(const char *name, struct event *event)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++) {
		const struct known_event *known = &known_events[i];

		if (spelling_equal(name, known->name) ||
		    (known->alias && spelling_equal(name, known->alias))) {
			event->name = known->name;
			event->type = known->type;
			event->config = known->config;
			return true;
		}
	}
	return find_cache_event(name, event);
}

GPtrArray *generic_names(void)
{
	GPtrArray *names = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		g_ptr_array_add(names, (char *)known_events[i].name);
	for (size_t cache = 0; cache < G_N_ELEMENTS(caches); cache++) {
		for (size_t i = 0; i < 2 * G_N_ELEMENTS(operations); i++) {
			const char *name = name_cache_event(cache, i / 2, i % 2);

			if (name)
				g_ptr_array_add(names, (char *)name);
		}
	}
	return names;
}

const char *generic_alias(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		if (!strcmp(name, known_events[i].name))
			return known_events[i].alias;
	return NULL;
}

const char *generic_name_of(uint32_t type, uint64_t config)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		if (known_events[i].type == type && known_events[i].config == config)
			return known_events[i].name;
	return NULL;
}

const char *generic_nearest(const char *name)
{
	g_autoptr(GPtrArray) names = generic_names();

	for (size_t i = 0; i < G_N_ELEMENTS(known_events); i++)
		if (known_events[i].alias)
			g_ptr_array_add(names, (char *)known_events[i].alias);
	g_ptr_array_add(names, NULL);
	return spelling_nearest(name, (const char *const *)names->pdata);
}

bool generic_refuse(const char *name, const char *nearest, GError **error)
{
	nearest = nearest ?: generic_nearest(name);
	if (nearest)
		return option_error(error, "unknown event '%s'; did you mean '%s'?", name, nearest);
	return option_error(error, "unknown event '%s'; choose one of those in ktop --list", name);
}
