#include "mmap_ring/events/pmu.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/base/compare.h"
#include "config/base/errors.h"
#include "config/base/id_list.h"
#include "config/base/spelling.h"
#include "mmap_ring/events/generic_events.h"
#include "mmap_ring/events/pmu_terms.h"
#include "mmap_ring/events/vendor_events.h"
#include "mmap_ring/sys/cpus.h"

static const char *const config_names[] = { "config", "config1", "config2", NULL };

/* Files such as energy-pkg.scale describe an alias, and are not aliases themselves. */
static bool is_annotation(const char *name)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot", NULL };

	return g_strv_contains(suffixes, strrchr(name, '.') ?: "");
}

/* Closes `dir`, which may be NULL. */
static GStrv read_names(GDir *dir)
{
	GPtrArray *names = g_ptr_array_new();
	const char *name;

	while (dir && (name = g_dir_read_name(dir)))
		if (!is_annotation(name))
			g_ptr_array_add(names, g_strdup(name));
	g_clear_pointer(&dir, g_dir_close);
	g_ptr_array_sort(names, compare_strings);
	g_ptr_array_add(names, NULL);
	return (GStrv)g_ptr_array_free(names, false);
}

/* The very name, or else the only one that differs from it just in case or dashes; or -1. */
static int find_name(const char *const *names, const char *name)
{
	int found = -1, count = 0;

	for (int i = 0; names[i]; i++) {
		if (!strcmp(names[i], name))
			return i;
		if (spelling_equal(names[i], name)) {
			found = i;
			count++;
		}
	}
	return count == 1 ? found : -1;
}

static const char *spell(GStrv names, const char *name)
{
	int i = find_name((const char *const *)names, name);

	return i < 0 ? NULL : names[i];
}

static void free_pmu(void *element)
{
	struct pmu *pmu = element;

	g_clear_pointer(&pmu->cpus, g_array_unref);
	g_strfreev(pmu->formats);
	g_strfreev(pmu->aliases);
	g_free(pmu->name);
	g_free(pmu);
}

/* The PMUs of cores tell their CPUs in `cpus`; those of a package or a device, in `cpumask`. */
static struct pmu *read_pmu(const struct kernel *kernel, const char *name, uint32_t type)
{
	g_autofree char *cores = kernel_read_file(kernel, MACHINE_PMUS "/%s/cpus", name);
	g_autofree char *mask = kernel_read_file(kernel, MACHINE_PMUS "/%s/cpumask", name);
	struct pmu pmu = {
		.kernel = kernel,
		.name = g_strdup(name),
		.type = type,
		.cpus = cores || mask ? machine_parse_cpus(cores ?: mask) : NULL,
		.of_cores = cores || type == PERF_TYPE_RAW,
		.formats = read_names(kernel_open_dir(kernel, MACHINE_PMUS "/%s/format", name)),
		.aliases = read_names(kernel_open_dir(kernel, MACHINE_PMUS "/%s/events", name)),
	};

	return g_memdup2(&pmu, sizeof(pmu));
}

GPtrArray *pmus_read(const struct kernel *kernel)
{
	g_auto(GStrv) names = read_names(kernel_open_dir(kernel, MACHINE_PMUS));
	GPtrArray *pmus = g_ptr_array_new_with_free_func(free_pmu);

	for (char **name = names; *name; name++) {
		g_autofree char *type = kernel_read_file(kernel, MACHINE_PMUS "/%s/type", *name);

		if (type)
			g_ptr_array_add(pmus, read_pmu(kernel, *name, strtoul(type, NULL, 10)));
	}
	return pmus;
}

static bool refuse_name(const char *kind, const char *name, const char *const *known,
			const char *const *offered, GError **error)
{
	const char *nearest = spelling_nearest(name, known);
	g_autofree char *all = g_strjoinv(", ", (char **)offered);

	if (nearest)
		return option_error(error, "unknown %s '%s'; did you mean '%s'?", kind, name,
				    nearest);
	return option_error(error, "unknown %s '%s'; here there are: %s", kind, name,
			    *all ? all : "none");
}

const struct pmu *pmus_find(const GPtrArray *pmus, const char *name, GError **error)
{
	g_autofree const char **names = g_new0(const char *, pmus->len + 1);
	int found;

	for (unsigned int i = 0; i < pmus->len; i++)
		names[i] = ((const struct pmu *)pmus->pdata[i])->name;
	found = find_name(names, name);
	if (found >= 0)
		return pmus->pdata[found];
	refuse_name("PMU", name, names, names, error);
	return NULL;
}

unsigned int pmus_count_cores(const GPtrArray *pmus)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < pmus->len; i++)
		count += ((const struct pmu *)pmus->pdata[i])->of_cores;
	return count;
}

const char *pmu_find_alias(const struct pmu *pmu, const char *name)
{
	return spell(pmu->aliases, name);
}

bool pmu_find_vendor_event(const struct pmu *pmu, const char *name, struct event *event)
{
	g_autoptr(GArray) found = pmu->of_cores ? vendor_events_find(name) : NULL;
	/* On arm64 no PMU has the raw type, and libpfm4 goes by the first CPU. */
	bool first = pmu->cpus && ids_have(pmu->cpus, 0);

	for (unsigned int i = 0; found && i < found->len; i++) {
		const struct vendor_event *vendor = &g_array_index(found, struct vendor_event, i);

		if (vendor->type == pmu->type || (first && vendor->type == PERF_TYPE_RAW)) {
			event->config = vendor->config;
			event->config1 = vendor->config1;
			return true;
		}
	}
	return false;
}

static uint64_t *find_config(struct event *event, const char *name)
{
	uint64_t *const configs[] = { &event->config, &event->config1, &event->config2 };
	int i = find_name(config_names, name);

	return i < 0 ? NULL : configs[i];
}

/* "0-7,32-35" as a mask; 0 if it is something else. */
static uint64_t parse_bits(const char *text)
{
	g_autoptr(GArray) bits = machine_parse_cpus(text);
	uint64_t mask = 0;

	for (unsigned int i = 0; i < bits->len; i++) {
		if (g_array_index(bits, int, i) >= 64)
			return 0;
		mask |= UINT64_C(1) << g_array_index(bits, int, i);
	}
	return mask;
}

/* Scatters the bits of `value` to the set bits of `mask`, lowest first. */
static uint64_t spread(uint64_t value, uint64_t mask)
{
	uint64_t bits = 0;

	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			bits |= mask & -mask;
	return bits;
}

static bool apply_format(const struct pmu *pmu, const char *name, uint64_t value,
			 struct event *event, GError **error)
{
	g_autofree char *text =
		kernel_read_file(pmu->kernel, MACHINE_PMUS "/%s/format/%s", pmu->name, name);
	g_auto(GStrv) parts = g_strsplit(text ? g_strchomp(text) : "", ":", 2);
	uint64_t mask = g_strv_length(parts) == 2 ? parse_bits(parts[1]) : 0;
	uint64_t *config = mask ? find_config(event, parts[0]) : NULL;
	uint64_t largest;

	if (!config)
		return option_error(error, "ktop cannot set %s, whose format is '%s'", name,
				    text ?: "");
	largest = UINT64_MAX >> (64 - __builtin_popcountll(mask));
	if (value > largest)
		return option_error(error, "%s is at most %#" PRIx64, name, largest);
	*config = (*config & ~mask) | spread(value, mask);
	return true;
}

static void add_names(GStrvBuilder *builder, const char *const *names)
{
	for (; *names; names++)
		g_strv_builder_add(builder, *names);
}

static bool refuse_term(const struct pmu *pmu, const char *name, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) terms = NULL;
	g_auto(GStrv) known = NULL;

	add_names(builder, (const char **)pmu->formats);
	add_names(builder, config_names);
	add_names(builder, (const char *[]){ "name", "period", "freq", NULL });
	terms = g_strv_builder_end(builder);
	add_names(builder, (const char **)terms);
	add_names(builder, (const char **)pmu->aliases);
	known = g_strv_builder_end(builder);
	return refuse_name("term", name, (const char *const *)known, (const char *const *)terms,
			   error);
}

/* As in cpu_core/cycles/. */
static bool apply_generic(const struct pmu *pmu, const char *name, struct event *event)
{
	struct event generic;

	if (!pmu->of_cores || !generic_find(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
		return false;
	event->type = generic.type;
	event->config = generic.config;
	return true;
}

static bool apply_term(const struct pmu *pmu, const struct term *term, struct event *event,
		       GError **error)
{
	const char *format = spell(pmu->formats, term->name);
	uint64_t *config = find_config(event, term->name);
	uint64_t value;

	if (format)
		return term_read_value(term, &value, error) &&
		       apply_format(pmu, format, value, event, error);
	if (config)
		return term_read_value(term, config, error);
	if (!term->value &&
	    (terms_read_raw(term->name, &event->config) || apply_generic(pmu, term->name, event)))
		return true;
	return refuse_term(pmu, term->name, error);
}

static bool has_term(const GArray *terms, const char *name)
{
	for (unsigned int i = 0; i < terms->len; i++)
		if (spelling_equal(g_array_index(terms, struct term, i).name, name))
			return true;
	return false;
}

/* An alias leaves the terms whose value is `?` to the user. */
static bool apply_alias(const struct pmu *pmu, const char *alias, const GArray *given,
			struct event *event, GError **error)
{
	g_autofree char *text =
		kernel_read_file(pmu->kernel, MACHINE_PMUS "/%s/events/%s", pmu->name, alias);
	g_autoptr(GArray) terms = terms_split(text ? g_strchomp(text) : "");

	if (!terms->len)
		return option_error(error, "sysfs does not say what %s is", alias);
	for (unsigned int i = 0; i < terms->len; i++) {
		const struct term *term = &g_array_index(terms, struct term, i);

		if (has_term(given, term->name))
			continue;
		if (!g_strcmp0(term->value, "?"))
			return option_error(error, "it needs a value, as in %s/%s,%s=1/", pmu->name,
					    alias, term->name);
		if (!apply_term(pmu, term, event, error))
			return false;
	}
	return true;
}

/* Both cpu/mem-loads/ and cpu/event=mem-loads/ name an alias. */
static const char *alias_in(const struct pmu *pmu, const struct term *term)
{
	if (term->value)
		return spelling_equal(term->name, "event") ? pmu_find_alias(pmu, term->value)
							   : NULL;
	return spell(pmu->formats, term->name) ? NULL : pmu_find_alias(pmu, term->name);
}

/* libpfm4 is asked last, so that other terms do not load it. */
static bool names_vendor_event(const struct pmu *pmu, const struct term *term)
{
	struct event event;

	return !term->value && !spell(pmu->formats, term->name) &&
	       !find_config(&event, term->name) && !generic_find(term->name, &event) &&
	       !terms_read_raw(term->name, &event.config) &&
	       pmu_find_vendor_event(pmu, term->name, &event);
}

bool pmu_configure(const struct pmu *pmu, const GArray *terms, struct event *event, GError **error)
{
	g_autoptr(GArray) plain = g_array_new(false, false, sizeof(struct term));
	const char *alias = NULL;

	event->type = pmu->type;
	event->cpus = pmu->cpus;
	for (unsigned int i = 0; i < terms->len; i++) {
		const struct term *term = &g_array_index(terms, struct term, i);
		const char *named = alias_in(pmu, term);

		if (!named && names_vendor_event(pmu, term))
			named = term->name;
		if (named && alias)
			return option_error(error,
					    "%s and %s are two events; give each its slashes",
					    alias, named);
		if (named)
			alias = named;
		else
			g_array_append_vals(plain, term, 1);
	}
	if (alias && !pmu_find_alias(pmu, alias))
		pmu_find_vendor_event(pmu, alias, event);
	else if (alias && !apply_alias(pmu, alias, plain, event, error))
		return false;
	for (unsigned int i = 0; i < plain->len; i++) {
		if (!apply_term(pmu, &g_array_index(plain, struct term, i), event, error))
			return false;
		/* A generic event's config is a number, in which the PMU's bits mean nothing. */
		if (event->type != pmu->type && terms->len > 1)
			return option_error(error,
					    "a generic event takes only name, period and freq");
	}
	return true;
}
