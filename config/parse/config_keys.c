#include "config/parse/config_keys.h"

#include <string.h>

#include "config/base/spelling.h"
#include "config/parse/call_graph_option.h"

/* The sections where ktop knows every key. */
static const char *const own_sections[] = { "ktop", "top", "call-graph", NULL };

/* The keys that ktop shares with perf. Those in [ktop] come from the option table. */
static const struct perf_key {
	const char *section;
	const char *key;
	const char *option;
} perf_keys[] = {
	{ "top", "call-graph", "call-graph" },
	{ "top", "children", "children" },
	{ "call-graph", "record-mode", "call-graph" },
	{ "call-graph", "dump-size", "call-graph.dump-size" },
	{ "call-graph", "threshold", "call-graph.threshold" },
	{ "call-graph", "order", "call-graph.order" },
	{ "call-graph", "print-limit", "call-graph.print-limit" },
	{ "call-graph", "print-type", "call-graph.print-type" },
	{ "annotate", "disassembler_style", "disassembler-style" },
};

/* Keys that perf top obeys and ktop does not. The file is perf's too, so most only -v tells of. */
static const struct unused_key {
	const char *section;
	const char *key;
	const char *harmless_value; /* the value that asks for what ktop does anyway */
	const char *advice;
	bool changes_figures;
} unused_keys[] = {
	{ "hist", "percentage", "absolute",
	  "shares are of all samples; for shares of a part, sample only that, with -p or -G",
	  .changes_figures = true },
	{ "annotate", "demangle", "true", .advice = "write demangle = false in [ktop]" },
	{ "annotate", "demangle_kernel", "true", .advice = "write demangle = false in [ktop]" },
	{ "buildid", "dir", "/dev/null",
	  .advice = "ktop writes no cache; --symfs names a folder of binaries" },
	{ "call-graph", "sort-key", "function", .advice = CALL_GRAPH_BY_FUNCTION },
	{ "tui", "top", "true", .advice = "--batch prints reports" },
	{ "ui", "show-headers", "true",
	  .advice = "columns always have titles; scripts can use --format=tsv" },
};

static bool agrees(const char *value, const char *harmless_value)
{
	bool on;

	return spelling_equal(value, harmless_value) ||
	       (!strcmp(harmless_value, "true") && value_read_boolean(value, &on) && on);
}

/* Returns whether it is one of those. */
static bool report_if_unused(const struct settings_builder *builder,
			     const struct perfconfig_entry *entry, const char *place)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unused_keys); i++) {
		const struct unused_key *unused = &unused_keys[i];

		if (strcmp(entry->section, unused->section) != 0 ||
		    !spelling_equal(entry->key, unused->key))
			continue;
		if ((builder->reports_unused || unused->changes_figures) &&
		    !agrees(entry->value, unused->harmless_value))
			g_message("%s: ignoring %s.%s; %s", place, entry->section, entry->key,
				  unused->advice);
		return true;
	}
	return false;
}

static const struct perf_key *find_perf_key(const struct perfconfig_entry *entry)
{
	for (size_t i = 0; i < G_N_ELEMENTS(perf_keys); i++)
		if (!strcmp(entry->section, perf_keys[i].section) &&
		    spelling_equal(entry->key, perf_keys[i].key))
			return &perf_keys[i];
	return NULL;
}

static const struct option_info *find_preference(const char *key)
{
	const struct option_info *option = option_find(key);

	return option && option->traits & OPTION_PREFERENCE ? option : NULL;
}

static const struct option_info *find_looks(const struct perfconfig_entry *entry)
{
	g_autofree char *name = g_strconcat(entry->section, ".", entry->key, NULL);
	const struct option_info *option = option_find(name);

	return option && option->traits & OPTION_COSMETIC ? option : NULL;
}

static const char *find_nearest_key(const char *section, const char *key)
{
	g_autoptr(GArray) known = g_array_new(true, true, sizeof(char *));

	for (size_t i = 0; i < G_N_ELEMENTS(perf_keys); i++)
		if (!strcmp(section, perf_keys[i].section))
			g_array_append_val(known, perf_keys[i].key);
	for (const struct option_info *option = options; option < options_end; option++)
		if (!strcmp(section, "ktop") && option->traits & OPTION_PREFERENCE)
			g_array_append_val(known, option->name);
	return spelling_nearest(key, &g_array_index(known, const char *, 0));
}

static char *advise_on_key(const char *section, const char *key)
{
	const char *nearest = find_nearest_key(section, key);

	if (find_preference(key))
		return g_strdup("it belongs in [ktop]");
	if (option_find(key))
		return g_strdup_printf("--%s works only as a flag", key);
	if (g_str_has_prefix(key, "no-") && find_preference(key + strlen("no-")))
		return g_strdup_printf("write %s = false in [ktop]", key + strlen("no-"));
	if (nearest)
		return g_strdup_printf("did you mean %s?", nearest);
	for (const char *const *other = own_sections; *other; other++) {
		nearest = find_nearest_key(*other, key);
		if (nearest)
			return g_strdup_printf("did you mean %s in [%s]?", nearest, *other);
	}
	return g_strdup("ktop --show-config lists the keys");
}

static void warn_if_mistyped(const struct perfconfig_entry *entry, const char *place)
{
	const char *section = spelling_nearest(entry->section, own_sections);

	if (!*entry->section) {
		g_message("%s: ignoring '%s' above the first [section]", place, entry->key);
	} else if (g_strv_contains(own_sections, entry->section)) {
		g_autofree char *advice = advise_on_key(entry->section, entry->key);

		g_message("%s: ignoring unknown key '%s' in [%s]; %s", place, entry->key,
			  entry->section, advice);
	} else if (section && !strchr(entry->section, '.')) {
		g_message("%s: ignoring '%s' in unknown section [%s]; did you mean [%s]?", place,
			  entry->key, entry->section, section);
	}
}

/* A name with its quotes still on would match nothing. */
static void warn_if_misquoted(const struct perfconfig_entry *entry, const char *place)
{
	if (g_regex_match_simple("^('|\u2018|\u201c|\u201e)", entry->value, G_REGEX_RAW, 0))
		g_message("%s: the quotes in %s count as part of the value; write \"...\" or none",
			  place, entry->value);
}

bool config_key_assign(struct settings_builder *builder, const struct perfconfig_entry *entry,
		       const struct origin *origin, GError **error)
{
	const struct perf_key *shared = find_perf_key(entry);
	const struct option_info *option = NULL;
	g_autoptr(GError) flaw = NULL;

	if (report_if_unused(builder, entry, origin->place))
		return true;
	if (shared)
		option = option_find(shared->option);
	else if (!strcmp(entry->section, "ktop"))
		option = find_preference(entry->key);
	else
		option = find_looks(entry);

	if (!option) {
		warn_if_mistyped(entry, origin->place);
		return true;
	}
	warn_if_misquoted(entry, origin->place);
	if (builder_set(builder, option, entry->value, origin, &flaw))
		return true;
	g_prefix_error(&flaw, "%s: bad value '%s' for %s.%s: ", origin->place, entry->value,
		       entry->section, entry->key);
	if (option->traits & OPTION_COSMETIC || !strcmp(entry->section, "annotate")) {
		g_message("%s; using the default", flaw->message);
		builder_reset(builder, option);
		return true;
	}
	g_propagate_error(error, g_steal_pointer(&flaw));
	return false;
}
