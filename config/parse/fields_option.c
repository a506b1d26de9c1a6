/* Checks the words of --fields, and works out the sort order that they imply. */
#include "config/base/spelling.h"
#include "config/output_fields.h"
#include "config/parse/settings_builder.h"
#include "config/parse/unsupported_sort_keys.h"

static const char *const usual_trace[] = { "time",  "cpu",    "pid",   "tid", "comm",
					   "event", "symbol", "trace", NULL };

/* perf's spellings, and the names of ktop's own columns. */
static const char *const aliases[][2] = {
	{ "sym", "symbol" },
	{ "self", "overhead" },
	{ "children", "overhead_children" },
	{ "samples", "sample" },
};

/* perf's columns that are ignored with a warning. */
static const char *const ignored[] = { "overhead_sys",	    "overhead_us", "overhead_guest_sys",
				       "overhead_guest_us", "weight1",	   "weight2",
				       "weight3",	    NULL };

static const char *resolve_alias(const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
		if (spelling_equal(word, aliases[i][0]))
			return aliases[i][1];
	return word;
}

static void add_once(GPtrArray *names, const char *name)
{
	if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, (char *)name);
}

static void set_fields(struct settings *settings, GPtrArray *names)
{
	char **fields;

	g_ptr_array_add(names, NULL);
	fields = g_strdupv((char **)names->pdata);
	g_strfreev(settings->output.fields);
	settings->output.fields = fields;
}

static bool refuse_word(const char *word, const char *const *known, GError **error)
{
	spelling_choose(word, known, error);
	g_prefix_error(error, "bad value for --fields: ");
	return false;
}

bool fields_resolve_trace(struct settings *settings, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	char **words = settings->output.fields;
	bool adds = !words || *words[0] == '+';

	for (const char *const *name = usual_trace; adds && *name; name++)
		add_once(names, *name);
	for (size_t i = 0; words && words[i]; i++) {
		const char *word = words[i] + (adds && !i);
		int field = spelling_find(resolve_alias(word), fields_of_trace);

		if (field < 0)
			return refuse_word(word, fields_of_trace, error);
		add_once(names, fields_of_trace[field]);
	}
	set_fields(settings, names);
	return true;
}

static bool add_keys(struct sort_order *order, const struct sort_order *more, GError **error)
{
	if (!sort_order_has(order, SORT_PROCESS))
		order->process_by_default = more->process_by_default;
	for (const enum sort_key *key = more->keys; key < more->keys + more->count; key++) {
		const char *name = *key < SORT_PAYLOAD ? sort_keys[*key].name
						       : more->payloads[*key - SORT_PAYLOAD];

		if (!value_add_sort_key(order, name, error))
			return false;
	}
	return true;
}

static bool read_column(GPtrArray *names, struct sort_order *keys, const char *word, bool own_keys,
			GError **error)
{
	const char *known[FIGURE_FIELD_COUNT + SORT_PAYLOAD + 1] = {};
	const char *advice = unsupported_sort_key_advice(word);
	int found;

	memcpy(known, fields_of_figures, sizeof(fields_of_figures));
	for (int key = 0; key < SORT_PAYLOAD; key++)
		known[FIGURE_FIELD_COUNT + key] = sort_keys[key].name;
	found = spelling_find(resolve_alias(word), known);
	if (spelling_find(word, ignored) >= 0) {
		g_message("ignoring perf's field %s: %s", word, advice);
		return true;
	}
	if (found < 0 && !own_keys && advice)
		return option_error(error, "bad value for --fields: no field '%s' here; %s", word,
				    advice);
	if (found < 0 && (!own_keys || !*word))
		return refuse_word(word, known, error);
	if (found == FIGURE_FIELD_COUNT + SORT_PROCESS)
		keys->process_by_default = false;
	add_once(names, found < 0 ? word : known[found]);
	return (found >= 0 && found < FIGURE_FIELD_COUNT) || value_add_sort_key(keys, word, error);
}

static bool resolve_children(struct settings *settings, GError **error)
{
	if (!g_strv_contains((const char *const *)settings->output.fields,
			     fields_of_figures[FIGURE_CHILDREN]))
		return true;
	settings->stacks.children = true;
	/* The screen can start stacks later, and a recording decides for itself. */
	if (settings->stacks.enabled || settings->input || !settings->output.batch)
		return true;
	return option_error(error, "the field overhead_children needs stacks; add -g");
}

bool fields_resolve_report(struct settings *settings, bool keep_sort, bool own_keys, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	struct sort_order *sort = &settings->rows.sort, keys = {};
	char **words = settings->output.fields;
	bool adds = *words[0] == '+';

	if (adds)
		add_once(names, FIELDS_USUAL);
	/* In a hierarchy the order of --sort is that of the levels. */
	if (adds || (keep_sort && settings->rows.hierarchy))
		keys = *sort;
	for (size_t i = 0; words[i]; i++)
		if (!read_column(names, &keys, words[i] + (adds && !i), own_keys, error))
			return false;
	if ((keep_sort || !keys.count) && !add_keys(&keys, sort, error))
		return false;
	*sort = keys;
	if (!names->len)
		add_once(names, FIELDS_USUAL);
	set_fields(settings, names);
	return resolve_children(settings, error);
}
