/* The parts of the man page that come from tables, as roff. */
#include "config/sort_keys.h"
#include "display/screen/key_bindings.h"
#include "scripts/dist/fill.h"

/* Unescaped, roff would print the dashes and quotes as typography that no shell takes. */
static void add_text(GString *out, const char *text)
{
	g_autoptr(GString) escaped = g_string_new(text);

	g_string_replace(escaped, "\\", "\\e", 0);
	g_string_replace(escaped, "-", "\\-", 0);
	g_string_replace(escaped, "'", "\\(aq", 0);
	g_string_append_printf(out, "%s%s", *text == '.' ? "\\&" : "", escaped->str);
}

/* `font` is B or I. \% keeps a name from being hyphenated. */
static void add_styled(GString *out, const char *before, char font, const char *text)
{
	g_string_append_printf(out, "%s\\%%\\f%c", before, font);
	add_text(out, text);
	g_string_append(out, "\\fR");
}

static void add_names(GString *out, const char *const *names)
{
	for (size_t i = 0; names[i]; i++)
		add_styled(out, i ? ", " : "", 'B', names[i]);
}

static void add_heading(GString *out, const char *title)
{
	g_string_append(out, ".SS ");
	add_text(out, title);
	g_string_append_c(out, '\n');
}

static void add_flag(GString *out, const struct option_info *option)
{
	g_auto(GStrv) spellings = fill_spellings(option);
	bool bare_too = option->traits & OPTION_VALUE_OPTIONAL;

	g_string_append(out, ".TP\n");
	add_names(out, (const char *const *)spellings);
	if (option->argument)
		add_styled(out, bare_too ? "[=" : " ", 'I', option->argument);
	g_string_append(out, bare_too ? "]\n" : "\n");
	add_text(out, option->help);
	if (option->initial)
		add_styled(out, "; default: ", 'B', option->argument ? option->initial : "on");
	g_string_append_c(out, '\n');
}

void man_add_flags(GString *out)
{
	for_each_flag(option) {
		if (option->heading)
			add_heading(out, option->heading);
		add_flag(out, option);
	}
}

void man_add_sort_keys(GString *out)
{
	for (int key = 0; key < SORT_PAYLOAD; key++)
		add_styled(out, key ? ",\n" : "", 'B', sort_keys[key].name);
}

static void add_keys_of(GString *out, const struct view_ops *view)
{
	add_heading(out, view ? view->title : "Everywhere");
	g_string_append(out, ".PD 0\n");
	for (const struct binding *binding = view ? view->keys : common_keys;
	     binding && binding->label; binding++) {
		add_styled(out, ".TP 12\n", 'B', binding->label);
		g_string_append_c(out, '\n');
		add_text(out, binding->help);
		g_string_append_c(out, '\n');
	}
	g_string_append(out, ".PD\n");
}

void man_add_screen_keys(GString *out)
{
	add_keys_of(out, NULL);
	for (size_t i = 0; ui_tabs[i]; i++)
		add_keys_of(out, ui_tabs[i]);
	add_keys_of(out, &annotate_view);
}

void man_add_preferences(GString *out)
{
	for_each_flag(option) {
		if (option->traits & OPTION_PREFERENCE)
			add_styled(out, out->len ? ",\n" : "", 'B', option->name);
	}
}

void man_add_config_keys(GString *out)
{
	for (const struct option_info *option = options; option < options_end; option++) {
		if (!(option->traits & OPTION_KEY_ONLY))
			continue;
		add_styled(out, out->len ? ".br\n" : "", 'B', option->name);
		if (option->initial) {
			g_string_append(out, " = ");
			add_text(out, option->initial);
		}
		if (option->value.choices) {
			g_string_append(out, " (");
			add_names(out, option->value.choices);
			g_string_append_c(out, ')');
		}
		g_string_append_c(out, '\n');
	}
}
