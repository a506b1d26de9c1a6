#include "display/export/http/parameters.h"

#include "config/base/clock.h"
#include "config/base/errors.h"
#include "config/parse/date_time.h"
#include "display/text/escape.h"

/*
 * The page has the edges of slices only to the millisecond, and must not get their neighbours too.
 * So a range is made shorter by this many microseconds at each end.
 */
#define ROUNDING INT64_C(2000)

bool parameters_check(const struct request *request, const char *const *known, GError **error)
{
	g_auto(GStrv) names = http_argument_names(request);
	g_autofree char *all = g_strjoinv(", ", (char **)known);

	for (char **name = names; *name; name++) {
		if (!g_strv_contains(known, *name))
			return option_error(error, "unknown parameter '%s'; this route takes %s",
					    *name, *known ? all : "none");
		if (!http_argument(request, *name))
			return option_error(error, "%s needs a value", *name);
		/* Scrapers add their `seconds` to any that their configuration has. */
		if (strcmp(*name, "seconds") &&
		    g_strv_contains((const char *const *)name + 1, *name))
			return option_error(error, "%s is given twice", *name);
	}
	return true;
}

/* In a query, + stands for a space, so an offset that was pasted into one arrives without it. */
static char *restore_plus(const char *text)
{
	g_autoptr(GRegex) offset =
		g_regex_new("(:\\d\\d(?:[.,]\\d+)?) (\\d\\d(?::?\\d\\d)?)$", G_REGEX_RAW, 0, NULL);

	return g_regex_replace(offset, text, -1, 0, "\\1+\\2", 0, NULL);
}

static bool read_time(const struct request *request, const char *name,
		      const struct date_time_context *context, int64_t *time, GError **error)
{
	const char *given = http_argument(request, name);
	g_autoptr(GString) escaped = g_string_new(NULL);
	g_autofree char *text = NULL;
	uint64_t timestamp;

	if (!given)
		return true;
	/* The parser would strip a tab or a line end, which a query may not have. */
	escape_text(escaped, given);
	text = restore_plus(escaped->str);
	if (!date_time_parse(text, context, &timestamp, error)) {
		g_prefix_error(error, "bad value '%s' for %s: ", given, name);
		return false;
	}
	*time = (int64_t)MAX(timestamp / NSEC_PER_USEC, 1);
	return true;
}

bool parameters_read_range(const struct request *request, const char *since, const char *until,
			   struct wall_range *range, GError **error)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_local();
	struct date_time_context context = { .zone = zone, .now = clock_read(CLOCK_REALTIME) };

	*range = ALL_TIME;
	if (!read_time(request, since, &context, &range->since, error))
		return false;
	context.after = range->since * NSEC_PER_USEC;
	if (!read_time(request, until, &context, &range->until, error))
		return false;
	if (range->until <= range->since)
		return option_error(error, "the range is empty: %s is not after %s", until, since);
	if (range->until - range->since > 2 * ROUNDING) {
		range->since += range->since ? ROUNDING : 0;
		range->until -= range->until < INT64_MAX ? ROUNDING : 0;
	}
	return true;
}
