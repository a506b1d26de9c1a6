/*
 * Generates the lists of flags for bash and zsh completion. Both shells get the same description of
 * a value, for their _ktop_value(): "one" or "list", then a source, and for the source "words" the
 * words.
 */
#include <string.h>

#include "config/output_fields.h"
#include "config/parse/call_graph_option.h"
#include "config/sort_keys.h"
#include "scripts/dist/fill.h"

static void add_words(GString *out, const char *const *words)
{
	while (*words)
		g_string_append_printf(out, " %s", *words++);
}

static void add_sort_keys(GString *out)
{
	for (int key = 0; key < SORT_PAYLOAD; key++)
		g_string_append_printf(out, " %s", sort_keys[key].name);
}

static void add_fields(GString *out)
{
	add_sort_keys(out);
	add_words(out, fields_of_figures);
	add_words(out, fields_of_trace);
}

static void add_methods(GString *out)
{
	add_words(out, call_graph_methods);
}

/* By the flag's name, or by what the help calls its value. */
static const struct {
	const char *name;
	const char *value;
	void (*add_words)(GString *out);
} sources[] = {
	{ "FILE", "one files", NULL },
	{ "PATH", "one files", NULL },
	{ "BINARY", "one files", NULL },
	{ "DIR", "one folders", NULL },
	{ "USER", "one users", NULL },
	{ "CGROUP", "one cgroups", NULL },
	{ "PID,..", "list pids", NULL },
	{ "TID,..", "list tids", NULL },
	{ "EVENT,..", "list events", NULL },
	{ "comms", "list comms", NULL },
	{ "freq", "one words max", NULL },
	{ "sort", "list words", add_sort_keys },
	{ "fields", "list words", add_fields },
	{ "call-graph", "one words", add_methods }, /* the rest of its list is rare */
};

static void add_value(GString *out, const struct option_info *option)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		if (strcmp(sources[i].name, option->argument) != 0 &&
		    g_strcmp0(sources[i].name, option->name))
			continue;
		g_string_append(out, sources[i].value);
		if (sources[i].add_words)
			sources[i].add_words(out);
		return;
	}
	g_string_append(out, "one words");
	if (option->value.choices)
		add_words(out, option->value.choices);
}

/* The value is empty for a flag that never takes the next word. */
void completion_add_bash(GString *out)
{
	for_each_flag(option) {
		g_auto(GStrv) spellings = fill_spellings(option);

		for (char **spelling = spellings; *spelling; spelling++) {
			g_string_append_printf(out, "\t\t[%s]='", *spelling);
			if (option->argument && !(option->traits & OPTION_VALUE_OPTIONAL))
				add_value(out, option);
			g_string_append(out, "'\n");
		}
	}
}

static void add_zsh_spec(GString *out, const struct option_info *option, const char *spelling)
{
	bool negated = option_is_negatable(option) && g_str_has_prefix(spelling, "--no-");
	bool bare_too = option->traits & OPTION_VALUE_OPTIONAL;
	g_autoptr(GString) help = g_string_new(option->help);
	g_autoptr(GString) spec = g_string_new(NULL);
	g_autofree char *quoted = NULL;

	/* Any flag may be repeated. The suffix tells how the value is attached. */
	g_string_printf(spec, "*%s", spelling);
	if (option->argument)
		g_string_append(spec, bare_too ? "=-" : spelling[1] == '-' ? "=" : "+");
	if (negated)
		g_string_printf(help, "undo --%s", option->name);
	g_string_replace(help, "]", "\\]", 0);
	g_string_append_printf(spec, "[%s]", help->str);
	if (option->argument) {
		g_autoptr(GString) name = g_string_new(option->argument);

		g_string_replace(name, ":", "\\:", 0);
		g_string_append_printf(spec, "%s%s: _ktop_value ", bare_too ? "::" : ":",
				       name->str);
		add_value(spec, option);
	}
	quoted = g_shell_quote(spec->str);
	g_string_append_printf(out, "\t%s\n", quoted);
}

void completion_add_zsh(GString *out)
{
	for_each_flag(option) {
		g_auto(GStrv) spellings = fill_spellings(option);

		for (char **spelling = spellings; *spelling; spelling++)
			add_zsh_spec(out, option, *spelling);
	}
}
