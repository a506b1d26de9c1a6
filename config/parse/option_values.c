#include "config/parse/option_values.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "config/base/spelling.h"
#include "config/settings.h"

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

bool option_error(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
						    format, arguments));
	va_end(arguments);
	return false;
}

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
