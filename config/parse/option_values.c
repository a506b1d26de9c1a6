#include "config/parse/option_values.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "config/base/spelling.h"
#include "config/parse/option_table.h"
#include "config/parse/unsupported_sort_keys.h"
#include "config/settings.h"
#include "config/sort_keys.h"

#define DIGITS "0123456789"

struct unit {
	const char *suffix;
	uint64_t scale;
};

/* Units ascend, and the last spelling of each is the one that messages use. */
struct measure {
	const char *noun;
	const char *examples;
	struct unit units[13];
};

static const struct measure times = {
	"a time",
	"2, 0.5, 100ms or 10m",
	{
		{ "ms", NSEC_PER_MSEC },
		{ "", NSEC_PER_SEC },
		{ "sec", NSEC_PER_SEC },
		{ "s", NSEC_PER_SEC },
		{ "min", 60 * NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	},
};

static const struct measure sizes = {
	"a size",
	"8192, 16K or 64M",
	{
		{ "B", 1 },
		{ "", 1 },
		{ "KiB", 1 << 10 },
		{ "KB", 1 << 10 },
		{ "K", 1 << 10 },
		{ "MiB", 1 << 20 },
		{ "MB", 1 << 20 },
		{ "M", 1 << 20 },
		{ "GiB", 1 << 30 },
		{ "GB", 1 << 30 },
		{ "G", 1 << 30 },
	},
};

static uint64_t find_scale(const struct measure *measure, const char *suffix)
{
	for (const struct unit *unit = measure->units; unit->suffix; unit++)
		if (!g_ascii_strcasecmp(suffix, unit->suffix))
			return unit->scale;
	return 0;
}

static char *spell_amount(const struct measure *measure, uint64_t amount)
{
	const struct unit *best = measure->units;

	for (const struct unit *unit = best; unit->suffix; unit++)
		if (amount % unit->scale == 0)
			best = unit;
	return g_strdup_printf("%" PRIu64 "%s", amount / best->scale, best->suffix);
}

/* Returns what follows the number, or NULL. strtod() alone would take "nan" and "-1". */
static const char *read_decimal(const char *text, double *value)
{
	char *end;

	if (!strspn(text, DIGITS "."))
		return NULL;
	*value = g_ascii_strtod(text, &end);
	return end == text ? NULL : end + strspn(end, " ");
}

bool value_read_count(const char *text, uint64_t *value)
{
	uint64_t scale;
	char *end;

	if (!g_ascii_isdigit(*text))
		return false;
	errno = 0;
	*value = g_ascii_strtoull(text, &end, 0);
	if (errno)
		return false;
	scale = find_scale(&sizes, end);
	return scale && !__builtin_mul_overflow(*value, scale, value);
}

bool value_read_boolean(const char *text, bool *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", NULL };
	int word = spelling_find(text, words);
	uint64_t number = word % 2;

	if (word < 0 && !value_read_count(text + (*text == '-'), &number))
		return false;
	*value = number;
	return true;
}

static uint64_t largest(const struct value_spec *spec)
{
	return spec->max ?: spec->size == sizeof(uint64_t) ? INT64_MAX : INT32_MAX;
}

static bool store(const struct value_spec *spec, void *field, uint64_t number)
{
	if (spec->size == sizeof(uint64_t))
		*(uint64_t *)field = number;
	else
		*(uint32_t *)field = number;
	return true;
}

static bool check_amount(const struct measure *measure, const struct value_spec *spec,
			 double amount, GError **error)
{
	g_autofree char *min = spell_amount(measure, spec->min);
	g_autofree char *max = spell_amount(measure, largest(spec));

	if (amount < spec->min || amount > largest(spec))
		return option_error(error, "expected %s from %s to %s", measure->noun, min, max);
	return true;
}

static bool parse_amount(const struct measure *measure, const struct value_spec *spec,
			 const char *text, void *field, GError **error)
{
	double number = 0;
	const char *suffix = read_decimal(text, &number);
	uint64_t scale = suffix ? find_scale(measure, suffix) : 0;
	double amount = round(number * scale);

	if (!scale)
		return option_error(error, "expected %s such as %s", measure->noun,
				    measure->examples);
	return check_amount(measure, spec, amount, error) && store(spec, field, amount);
}

static bool parse_time(const struct value_spec *spec, const char *text, void *field, GError **error)
{
	return parse_amount(&times, spec, text, field, error);
}

static bool parse_size(const struct value_spec *spec, const char *text, void *field, GError **error)
{
	uint64_t bytes;

	if (value_read_count(text, &bytes))
		return check_amount(&sizes, spec, bytes, error) && store(spec, field, bytes);
	return parse_amount(&sizes, spec, text, field, error);
}

static bool parse_dump_size(const struct value_spec *spec, const char *text, void *field,
			    GError **error)
{
	uint32_t *bytes = field;

	if (!parse_size(spec, text, bytes, error))
		return false;
	*bytes = (*bytes + 7) & ~7U;
	return true;
}

static char *show_dump_size(const void *field)
{
	return g_strdup_printf("%" PRIu32, *(const uint32_t *)field);
}

static bool parse_ring_size(const struct value_spec *spec, const char *text, void *field,
			    GError **error)
{
	uint64_t page = sysconf(_SC_PAGESIZE), bytes = page, wanted = 0;
	bool in_pages = *text && !text[strspn(text, DIGITS)];

	if (!in_pages && !parse_size(spec, text, &wanted, error))
		return false;
	if (in_pages) {
		if (!value_read_count(text, &wanted) || !wanted || wanted > spec->max / page)
			return option_error(error, "expected 1 to %" PRIu64 " pages, or a size",
					    spec->max / page);
		wanted *= page;
	}
	while (bytes < wanted)
		bytes *= 2;
	return store(spec, field, bytes);
}

static char *show_ring_size(const void *field)
{
	return spell_amount(&sizes, *(const uint64_t *)field);
}

static bool parse_count(const struct value_spec *spec, const char *text, void *field,
			GError **error)
{
	uint64_t count;

	if (!value_read_count(text, &count) || count < spec->min || count > largest(spec))
		return option_error(error, "expected a whole number from %" PRIu64 " to %" PRIu64,
				    spec->min, largest(spec));
	return store(spec, field, count);
}

static bool parse_frequency(const struct value_spec *spec, const char *text, void *field,
			    GError **error)
{
	if (spelling_equal(text, "max"))
		return store(spec, field, FREQUENCY_MAX);
	return parse_count(spec, text, field, NULL) ||
	       option_error(error, "expected %" PRIu64 " to %" PRIu64 " samples a second, or max",
			    spec->min, largest(spec));
}

static bool parse_percent(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			  void *field, GError **error)
{
	double *percent = field;
	const char *rest = read_decimal(text, percent);

	if (!rest || (*rest && strcmp(rest, "%")) || *percent > 100)
		return option_error(error, "expected a percentage from 0 to 100, such as 0.5");
	return true;
}

static bool parse_core_percent(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			       void *field, GError **error)
{
	const char *rest = read_decimal(text, field);

	if (!rest || (*rest && strcmp(rest, "%")))
		return option_error(error, "expected a percentage of one core, such as 2.5 or 200");
	return true;
}

static bool parse_boolean(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			  void *field, GError **error)
{
	return value_read_boolean(text, field) || option_error(error, "expected true or false");
}

static char *show_boolean(const void *field)
{
	return g_strdup(*(const bool *)field ? "true" : "false");
}

static bool parse_choice(const struct value_spec *spec, const char *text, void *field,
			 GError **error)
{
	int choice = spelling_choose(text, spec->choices, error);

	return choice >= 0 && store(spec, field, choice);
}

static bool parse_text(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		       GError **error G_GNUC_UNUSED)
{
	*(char **)field = g_strdup(text);
	return true;
}

static bool parse_string(const struct value_spec *spec, const char *text, void *field,
			 GError **error)
{
	return *text ? parse_text(spec, text, field, error) : option_error(error, "it is empty");
}

static void release_string(void *field)
{
	g_free(*(char **)field);
}

static bool parse_regex(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
			GError **error)
{
	g_autoptr(GError) flaw = NULL;
	GRegex **regex = field;

	if (!*text)
		return option_error(error, "it is empty");
	*regex = g_regex_new(text, G_REGEX_RAW, 0, &flaw);
	return *regex || option_error(error, "%s", flaw->message);
}

static void release_regex(void *field)
{
	g_clear_pointer((GRegex **)field, g_regex_unref);
}

static bool parse_user(const struct value_spec *spec, const char *text, void *field, GError **error)
{
	const struct passwd *user = getpwnam(text);
	guint64 uid;

	if (user)
		return store(spec, field, user->pw_uid);
	if (!g_ascii_string_to_unsigned(text, 10, 0, (uid_t)-2, &uid, NULL))
		return option_error(error, "no such user; give a login name or a numeric uid");
	return store(spec, field, uid);
}

const struct value_type value_boolean = { .parse = parse_boolean, .show = show_boolean };
const struct value_type value_choice = { .parse = parse_choice };
const struct value_type value_count = { .parse = parse_count };
const struct value_type value_dump_size = { .parse = parse_dump_size, .show = show_dump_size };
const struct value_type value_frequency = { .parse = parse_frequency };
const struct value_type value_core_percent = { .parse = parse_core_percent };
const struct value_type value_percent = { .parse = parse_percent };
const struct value_type value_regex = { .parse = parse_regex, .release = release_regex };
const struct value_type value_ring_size = { .parse = parse_ring_size, .show = show_ring_size };
const struct value_type value_size = { .parse = parse_size };
const struct value_type value_string = { .parse = parse_string, .release = release_string };
const struct value_type value_text = { .parse = parse_text, .release = release_string };
const struct value_type value_time = { .parse = parse_time };
const struct value_type value_user = { .parse = parse_user };

#define CPU_LIMIT 8192 /* the largest NR_CPUS */

/* Commas, and all that g_strstrip() removes. */
#define SEPARATORS ", \t\n\r\f\v"

/* Spaces and newlines also separate words, so that the output of pidof and pgrep works. */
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

/* Any other word may be an event's own key, which only the session can check. */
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

/* In ANSI order, after the terminal's own. */
static const char *const color_names[] = {
	"default", "black",	 "red",		  "green",	"brown",     "blue",
	"magenta", "cyan",	 "lightgray",	  "gray",	"brightred", "brightgreen",
	"yellow",  "brightblue", "brightmagenta", "brightcyan", "white",     NULL,
};

static bool read_color(char *name, short *color, GError **error)
{
	int choice = spelling_choose(g_strstrip(name), color_names, error);

	*color = (short)(choice - 1);
	return choice >= 0;
}

static bool parse_color_pair(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			     void *field, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", -1);
	struct color_pair *pair = field;

	if (g_strv_length(parts) != 2)
		return option_error(error, "expected two colours, such as red, default");
	pair->given = read_color(parts[0], &pair->foreground, error) &&
		      read_color(parts[1], &pair->background, error);
	return pair->given;
}

const struct value_type value_color_pair = { .parse = parse_color_pair };

#define KEEP_HINT "such as 500M or 2G, or a time such as 90m, 12h or 7d"

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Other flags take units in any case. Here, m means minutes and M means megabytes. */
static bool parse_keep(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		       GError **error)
{
	const struct value_spec time = { &value_time, sizeof(uint64_t), .min = NSEC_PER_SEC,
					 .max = 86400 * NSEC_PER_SEC * 36500 };
	const struct value_spec size = { &value_size, sizeof(uint64_t), .min = 64 << 10,
					 .max = UINT64_C(1) << 50 };
	struct keep_limit *keep = field;

	*keep = (struct keep_limit){};
	if (matches("^[0-9.]+ *(m|(?i:ms|s|sec|min|h|d))$", text))
		return value_time.parse(&time, text, &keep->time, error);
	if (matches("^[0-9.]+ *(?i:b|[kmg](i?b)?)$", text))
		return value_size.parse(&size, text, &keep->bytes, error);
	if (matches("^[0-9.]+$", text))
		return option_error(error, "it needs a unit: a size " KEEP_HINT);
	return option_error(error, "expected a size " KEEP_HINT);
}

static bool parse_trigger(const struct value_spec *spec G_GNUC_UNUSED, const char *text,
			  void *field, GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple(
		"^\\s*(cpu|target)\\s*>(=?)\\s*([0-9]+\\.?[0-9]*|\\.[0-9]+)\\s*%?\\s*$", text,
		G_REGEX_RAW | G_REGEX_CASELESS, 0);
	struct trigger_rule *rule = field;

	/* The shell has taken the rest for a redirection. */
	if (!g_ascii_strcasecmp(text, "cpu") || !g_ascii_strcasecmp(text, "target"))
		return option_error(error, "put the rule in quotes, as in '%s>80%%'", text);
	if (g_strv_length(parts) < 4)
		return option_error(error, "expected a rule such as 'cpu>80%%' or 'target>=150%%'");
	*rule = (struct trigger_rule){ .given = true,
				       .of_target = !g_ascii_strcasecmp(parts[1], "target"),
				       .or_equal = *parts[2],
				       .percent = g_ascii_strtod(parts[3], NULL) };
	if (rule->of_target)
		return true;
	if (rule->percent > 100)
		return option_error(error, "expected a share of all CPUs, from 0 to 100%%");
	if (rule->percent == 100 && !rule->or_equal)
		return option_error(error, "all CPUs together are never more than 100%% busy");
	return true;
}

const struct value_type value_keep = { .parse = parse_keep };
const struct value_type value_trigger = { .parse = parse_trigger };

static bool parse_listen(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
			 GError **error)
{
	return listen_parse(text, field) ||
	       option_error(error, "expected a port up to 65535, alone or after an address: "
				   "6060, localhost:6060, 0.0.0.0:6060 or [::1]:6060");
}

const struct value_type value_listen = { .parse = parse_listen };

/* A name is a user's if there is one, and a number is a uid. After @, each is a group's. */
static bool add_allowed(struct listen_allow *allow, const char *word)
{
	bool is_group = *word == '@';
	const struct passwd *user = is_group ? NULL : getpwnam(word);
	const struct group *group = user ? NULL : getgrnam(word + is_group);
	guint64 id;

	if (user || group)
		id = user ? user->pw_uid : group->gr_gid;
	else if (!g_ascii_string_to_unsigned(word + is_group, 10, 0, (id_t)-2, &id, NULL))
		return false;
	g_array_append_vals(group || is_group ? allow->gids : allow->uids, &(id_t){ id }, 1);
	return true;
}

static void release_allow(void *field)
{
	struct listen_allow *allow = field;

	g_clear_pointer(&allow->uids, g_array_unref);
	g_clear_pointer(&allow->gids, g_array_unref);
}

static bool parse_allow(const struct value_spec *spec, const char *text, void *field,
			GError **error)
{
	struct listen_allow allow = {};
	g_auto(GStrv) words = NULL;

	if (!value_names.parse(spec, text, &words, error))
		return false;
	allow.uids = g_array_new(false, false, sizeof(uid_t));
	allow.gids = g_array_new(false, false, sizeof(gid_t));
	for (char **word = words; *word; word++) {
		if (!strcmp(*word, "all")) {
			allow.all = true;
		} else if (!add_allowed(&allow, *word)) {
			release_allow(&allow);
			return option_error(error,
					    "no user or group is called '%s'; give a name, a uid, "
					    "@GROUP, @GID or all",
					    *word);
		}
	}
	*(struct listen_allow *)field = allow;
	return true;
}

const struct value_type value_listen_allow = { .parse = parse_allow, .release = release_allow };
