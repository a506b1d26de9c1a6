#include "symbols/probe/probe_spec.h"

#include <string.h>

#include "config/base/spelling.h"

#define IDENTIFIER "[A-Za-z_]\\w*"
#define NUMBER "(?:0x[[:xdigit:]]{1,15}|\\d{1,18})"
#define STEP "(\\.|->)(" IDENTIFIER ")|\\[(-?" NUMBER ")\\]"

static const char place_syntax[] =
	"^(?:(?<name>" IDENTIFIER ")(?<!operator)=)?"
	"(?:(?<module>[\\w-]+):(?=[A-Za-z_]))?"
	"(?:(?<file>[^:;@%\\s]+\\.(?:[chsS]|cc|cpp|cxx|hh|hpp|hxx|inc|rs|go|zig)|[^:;@%(]*/[^:;@%(]+)"
	"|(?<function>[A-Za-z_(](?:operator ?[-+%]+|::|[^:;@%+])*)(?:@(?<in>[^:;%]+))?)"
	"(?:\\+(?<offset>" NUMBER ")|:(?<line>\\d{1,9})|;(?<pattern>.+))?"
	"(?<return>%return)?$";

static const char value_syntax[] =
	"^(?:(?<name>" IDENTIFIER ")=)?"
	"(?<text>(?<variable>\\$retval|" IDENTIFIER "(?:::" IDENTIFIER ")*)(?<steps>(?:" STEP ")*)"
	"|(?!\\$retval)[-+%@$\\\\][^:#]+)"
	"(?::(?<type>[\\w@/%\\[\\]]+))?$";

/* NULL for one that is absent. */
static char *part(const GMatchInfo *parts, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(parts, name);

	return text && *text ? g_steal_pointer(&text) : NULL;
}

/* A leading zero does not make it octal. */
static int64_t read_number(const char *text)
{
	return g_ascii_strtoll(text, NULL, strchr(text, 'x') ? 16 : 10);
}

/* Each run of characters that no identifier may have becomes one underscore. The end is kept. */
static char *make_name(const char *text)
{
	GString *name = g_string_new(NULL);

	for (const char *at = text; *at; at++) {
		if (!g_ascii_isalnum(*at) && *at != '_')
			continue;
		if (name->len && !g_ascii_isalnum(at[-1]) && at[-1] != '_')
			g_string_append_c(name, '_');
		g_string_append_c(name, *at);
	}
	if (name->len > PROBE_NAME_MAX)
		g_string_erase(name, 0, name->len - PROBE_NAME_MAX);
	if (!name->len || g_ascii_isdigit(name->str[0]))
		g_string_overwrite(name, 0, "_");
	return g_string_free(name, false);
}

static void clear_step(void *step)
{
	g_free(((struct probe_step *)step)->member);
}

static GArray *parse_steps(const char *text)
{
	GArray *steps = g_array_new(false, false, sizeof(struct probe_step));
	g_autoptr(GMatchInfo) parts = spelling_match_regex(STEP, text);

	g_array_set_clear_func(steps, clear_step);
	for (; parts && g_match_info_matches(parts); g_match_info_next(parts, NULL)) {
		g_autofree char *whole = g_match_info_fetch(parts, 0);
		struct probe_step step = { .arrow = whole[0] == '-' };

		if (whole[0] == '[')
			step.index = read_number(whole + 1);
		else
			step.member = g_match_info_fetch(parts, 2);
		g_array_append_val(steps, step);
	}
	return steps;
}

/* `a->b.c[2]` is called c_2. */
static char *name_value(const struct probe_value *value, unsigned int position)
{
	const char *last = value->text;

	if (!value->variable && last[0] != '$')
		return g_strdup_printf("arg%u", position);
	for (const char *at = last; *at; at++)
		if (strchr(".>:", *at))
			last = at;
	return make_name(last);
}

static void clear_value(void *element)
{
	struct probe_value *value = element;

	g_free(value->text);
	g_free(value->name);
	g_free(value->type);
	g_free(value->variable);
	g_array_unref(value->steps);
}

static bool parse_value(GArray *values, const char *word, GError **error)
{
	g_autoptr(GMatchInfo) parts = spelling_match_regex(value_syntax, word);
	g_autofree char *steps = NULL;
	struct probe_value value;

	if (!parts)
		return option_error(error, "'%s' is no value; write [NAME=]a->b.c[2][:TYPE]", word);
	steps = part(parts, "steps");
	value = (struct probe_value){ g_match_info_fetch_named(parts, "text"), part(parts, "name"),
				      part(parts, "type"), part(parts, "variable"),
				      parse_steps(steps ?: "") };
	if (!value.name)
		value.name = name_value(&value, values->len + 1);
	g_array_append_val(values, value);
	if (values->len > PROBE_VALUES_MAX)
		return option_error(error, "a probe has at most %d values", PROBE_VALUES_MAX);
	if (strlen(value.name) > PROBE_NAME_MAX)
		return option_error(error, "a name has at most %d letters", PROBE_NAME_MAX);
	for (size_t i = 0; i + 1 < values->len; i++)
		if (!strcmp(g_array_index(values, struct probe_value, i).name, value.name))
			return option_error(error, "two values are called %s; write OTHER=%s",
					    value.name, value.text);
	return true;
}

static char *name_spec(const struct probe_spec *spec)
{
	g_autofree char *file = spec->file ? g_path_get_basename(spec->file) : NULL;
	g_autoptr(GString) text = g_string_new(spec->function ?: file);

	if (spec->position == PROBE_AT_LINE)
		g_string_append_printf(text, "_L%" G_GUINT64_FORMAT, spec->number);
	else if (spec->number)
		g_string_append_printf(text, "_%" G_GUINT64_FORMAT, spec->number);
	if (spec->on_return)
		g_string_append(text, "__return");
	return make_name(text->str);
}

static bool check_place(const struct probe_spec *spec, GError **error)
{
	if (!spec->function && spec->position < PROBE_AT_LINE)
		return option_error(error, "a file needs a line or a pattern, as in %s:12",
				    spec->file);
	if (spec->on_return && (spec->number || spec->position >= PROBE_AT_LINE))
		return option_error(error, "%%return goes with a function alone");
	if (strlen(spec->name) > PROBE_NAME_MAX)
		return option_error(error, "a name has at most %d letters", PROBE_NAME_MAX);
	return true;
}

static bool parse_place(struct probe_spec *spec, const char *text, GError **error)
{
	g_autoptr(GMatchInfo) parts = spelling_match_regex(place_syntax, text);
	g_autofree char *offset = NULL, *line = NULL, *on_return = NULL;

	if (!parts)
		return option_error(error,
				    "'%s' is no place; write FUNC, FUNC+OFFSET, FUNC%%return, "
				    "FUNC:LINE, FILE:LINE or FILE;PATTERN",
				    text);
	spec->module = part(parts, "module");
	spec->function = part(parts, "function");
	spec->file = part(parts, "file") ?: part(parts, "in");
	on_return = part(parts, "return");
	spec->on_return = on_return;
	if ((offset = part(parts, "offset")))
		spec->position = PROBE_AT_OFFSET;
	else if ((line = part(parts, "line")))
		spec->position = PROBE_AT_LINE;
	else if ((spec->pattern = part(parts, "pattern")))
		spec->position = PROBE_AT_PATTERN;
	spec->number = read_number(offset ?: line ?: "0");
	spec->name = part(parts, "name") ?: name_spec(spec);
	/* The line that names a function often has no code of its own. */
	if (line && spec->function && !spec->number)
		spec->position = PROBE_AT_ENTRY;
	return check_place(spec, error);
}

/* A pattern may have spaces. It goes on to the last word that ends as no value can. */
static size_t pattern_length(const char *text)
{
	size_t length = strcspn(text, " \t");

	for (size_t i = length; text[i]; i++)
		if (strchr("*;{", text[i]) && (!text[i + 1] || g_ascii_isspace(text[i + 1])))
			length = i + 1;
	return length;
}

static bool joins_words(const char *input, size_t at)
{
	g_autofree char *before = g_strndup(input, at);

	return g_str_has_suffix(before, "operator") ||
	       (g_str_has_suffix(before, ")") && g_str_has_prefix(input + at, " const"));
}

/* A C++ name may have spaces too: inside brackets, after `operator` and before `const`. */
static size_t place_length(const char *input)
{
	bool is_operator = false;
	int depth = 0;
	size_t i;

	for (i = 0; input[i]; i++) {
		if (input[i] == ';')
			return i + pattern_length(input + i);
		if (g_ascii_isspace(input[i]) && depth <= 0 && !joins_words(input, i))
			break;
		is_operator |= g_str_has_prefix(input + i, "operator");
		depth += input[i] == '(' || (input[i] == '<' && !is_operator);
		depth -= input[i] == ')' || (input[i] == '>' && !is_operator);
	}
	return i;
}

struct probe_spec *probe_spec_parse(const char *input, GError **error)
{
	struct probe_spec *spec = g_new0(struct probe_spec, 1);
	const char *start = input + strspn(input, " \t");
	g_autofree char *place = g_strndup(start, place_length(start));
	g_auto(GStrv) words = g_strsplit_set(start + strlen(place), " \t", -1);
	bool ok;

	spec->values = g_array_new(false, false, sizeof(struct probe_value));
	g_array_set_clear_func(spec->values, clear_value);
	ok = parse_place(spec, place, error);
	for (char **word = words; ok && *word; word++)
		ok = !**word || parse_value(spec->values, *word, error);
	if (!ok)
		g_clear_pointer(&spec, probe_spec_free);
	return spec;
}

void probe_spec_free(struct probe_spec *spec)
{
	g_free(spec->name);
	g_free(spec->module);
	g_free(spec->function);
	g_free(spec->file);
	g_free(spec->pattern);
	g_array_unref(spec->values);
	g_free(spec);
}
