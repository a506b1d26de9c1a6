/* The value types that are lists with commas. */
#include <string.h>

#include "config/base/spelling.h"
#include "config/parse/option_table.h"
#include "config/parse/option_values.h"
#include "config/parse/unsupported_sort_keys.h"
#include "config/sort_keys.h"

#define CPU_LIMIT 8192 /* the largest NR_CPUS */

/* Commas, and all that g_strstrip() removes. */
#define SEPARATORS ", \t\n\r\f\v"

/* Spaces and newlines part the words too, so that the output of pidof and pgrep will do. */
static char **split_words(const char *text, GError **error)
{
	g_auto(GStrv) pieces = g_strsplit_set(text, SEPARATORS, -1);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	if (!text[strspn(text, SEPARATORS)]) {
		option_error(error, "the list is empty");
		return NULL;
	}
	for (char **piece = pieces; *piece; piece++)
		if (**piece)
			g_strv_builder_add(words, *piece);
	return g_strv_builder_end(words);
}

static bool parse_tasks(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
			GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(pid_t));
	g_auto(GStrv) words = split_words(text, error);

	if (!words)
		return false;
	for (char **word = words; *word; word++) {
		guint64 id;

		if (!g_ascii_string_to_unsigned(*word, 10, 1, INT32_MAX, &id, NULL))
			return option_error(error, "expected ids such as 1234,1240; "
						   "pgrep finds them by name");
		if (g_hash_table_add(seen, GUINT_TO_POINTER(id)))
			g_array_append_vals(tasks, &(pid_t){ id }, 1);
	}
	*(GArray **)field = g_steal_pointer(&tasks);
	return true;
}

static bool mark_cpus(const char *range, bool chosen[CPU_LIMIT])
{
	g_auto(GStrv) ends = g_strsplit(range, "-", 2);
	guint64 first, last;

	if (!g_ascii_string_to_unsigned(ends[0], 10, 0, CPU_LIMIT - 1, &first, NULL) ||
	    !g_ascii_string_to_unsigned(ends[1] ?: ends[0], 10, first, CPU_LIMIT - 1, &last, NULL))
		return false;
	memset(chosen + first, true, last - first + 1);
	return true;
}

static bool parse_cpus(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		       GError **error)
{
	g_auto(GStrv) ranges = split_words(text, error);
	bool chosen[CPU_LIMIT] = { 0 };
	GArray *cpus;

	if (!ranges)
		return false;
	for (char **range = ranges; *range; range++)
		if (!mark_cpus(*range, chosen))
			return option_error(error, "expected CPUs below %d, such as 0-3,8",
					    CPU_LIMIT);
	cpus = g_array_new(false, false, sizeof(int));
	for (int cpu = 0; cpu < CPU_LIMIT; cpu++)
		if (chosen[cpu])
			g_array_append_val(cpus, cpu);
	*(GArray **)field = cpus;
	return true;
}

static void release_array(void *field)
{
	g_clear_pointer((GArray **)field, g_array_unref);
}

/* A comma between brackets belongs to the name, as in map<int, int>::find. */
static size_t measure_name(const char *text)
{
	size_t length;
	int depth = 0;

	for (length = 0; text[length] && (text[length] != ',' || depth > 0); length++)
		depth += !!strchr("<(", text[length]) - !!strchr(">)", text[length]);
	/* In operator<, the bracket never closes. */
	return depth > 0 ? strcspn(text, ",") : length;
}

static bool parse_names(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
			GError **error)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();

	if (!text[strspn(text, SEPARATORS)])
		return option_error(error, "the list is empty");
	if (g_str_has_prefix(text, "file://"))
		return option_error(error,
				    "ktop reads no list from a file; use \"$(paste -sd, FILE)\"");
	while (*text) {
		size_t length = measure_name(text);
		g_autofree char *name = g_strndup(text, length);

		if (*g_strstrip(name))
			g_strv_builder_add(names, name);
		text += length + (text[length] == ',');
	}
	*(char ***)field = g_strv_builder_end(names);
	return true;
}

static void release_names(void *field)
{
	g_strfreev(*(char ***)field);
}

static bool parse_lines(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
			GError **error)
{
	*(char ***)field = g_strsplit(text, "\n", -1);
	return (*text && !g_strv_contains(*(const char ***)field, "")) ||
	       option_error(error, "it is empty");
}

int value_find_sort_key(const char *word, GError **error)
{
	const char *advice = unsupported_sort_key_advice(word);
	const char *names[SORT_PAYLOAD + 1] = { 0 };

	if (spelling_equal(word, "sym"))
		return SORT_SYMBOL;
	for (int key = 0; key < SORT_PAYLOAD; key++)
		names[key] = sort_keys[key].name;
	if (!advice)
		return spelling_choose(word, names, error);
	option_error(error, "no sort key '%s' here; %s", word, advice);
	return -1;
}

/* Any other word may be a key of some event's own, which only the session can tell. */
bool value_add_sort_key(struct sort_order *order, const char *name, GError **error)
{
	int key = value_find_sort_key(name, NULL);

	if (key < 0)
		key = sort_order_find_payload_key(order, name);
	if (key == SORT_KEY_COUNT)
		return option_error(error, "at most %d keys may be an event's own",
				    SORT_PAYLOAD_KEYS_MAX);
	if (sort_order_has(order, key))
		return true;
	if (key >= SORT_PAYLOAD)
		sort_order_add_payload_key(order, key, name);
	else
		order->keys[order->count++] = key;
	return true;
}

/* As in perf, a leading + adds to the usual keys, and `overhead` may stand among them. */
static bool parse_sort_order(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			     void *field, GError **error)
{
	g_autofree char *whole =
		*text == '+' ? g_strconcat(option_find("sort")->initial, ",", text + 1, NULL)
			     : g_strdup(text);
	g_auto(GStrv) words = split_words(whole, error);
	struct sort_order *order = field;

	if (!words)
		return false;
	for (char **word = words; *word; word++)
		if (!spelling_equal(*word, "overhead") && !value_add_sort_key(order, *word, error))
			return false;
	return order->count || option_error(error, "%s", unsupported_sort_key_advice("overhead"));
}

const struct value_type value_cpus = { .parse = parse_cpus, .release = release_array };
const struct value_type value_lines = { .parse = parse_lines, .release = release_names };
const struct value_type value_names = { .parse = parse_names, .release = release_names };
const struct value_type value_sort_order = { .parse = parse_sort_order };
const struct value_type value_tasks = { .parse = parse_tasks, .release = release_array };
