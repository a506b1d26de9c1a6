#include "config/parse/date_time.h"

#include <stdlib.h>
#include <string.h>

#include "config/base/spelling.h"
#include "config/parse/option_values.h"
#include "config/settings.h"

#define DAY INT64_C(86400)
#define LATEST (INT64_MAX / (int64_t)NSEC_PER_SEC - DAY)

#define EXAMPLES "03:10, -15m, yesterday 03:10, 2026-12-24 03:10 or 2026-12-24T03:10:00Z"

/* These match text in lower case. */
#define AGO_PATTERN "^(?|- *([0-9.]+ *[a-z]+)|([0-9.]+ *[a-z]+) +ago)$"
#define CALENDAR_PATTERN                                                                   \
	"^(?:(?<word>today|yesterday)|(?<year>\\d{4})-(?<month>\\d\\d?)-(?<day>\\d\\d?))?" \
	"(?:(?:^|t| +)(?<hour>\\d\\d?):(?<minute>\\d\\d)"                                  \
	"(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d+))?)?)?"                              \
	"(?: *(?<offset>z|utc|[+-](?:[01]\\d|2[0-3])(?::?[0-5]\\d)?))?$"

/* A "wall" time is what a clock on the wall shows, in seconds, counted as if it were UTC. */
static int64_t wall_of(uint64_t timestamp, GTimeZone *zone)
{
	int64_t seconds = timestamp / NSEC_PER_SEC;

	return seconds +
	       g_time_zone_get_offset(
		       zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds));
}

static char *spell_wall(int64_t wall)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(wall);

	return g_date_time_format(time, "%F %T");
}

char *date_time_format(uint64_t timestamp, GTimeZone *zone)
{
	return spell_wall(wall_of(timestamp, zone));
}

static char *spell_offset(int64_t offset)
{
	int minutes = ABS(offset) / 60;

	return g_strdup_printf("%c%02d:%02d", offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static int64_t offset_at(GTimeZone *zone, int64_t seconds)
{
	return wall_of(MAX(seconds, 0) * NSEC_PER_SEC, zone) - MAX(seconds, 0);
}

/* GDateTime would quietly move a time that is skipped, and choose one of two that repeat. */
static bool place_wall(int64_t wall, GTimeZone *zone, int64_t *seconds, GError **error)
{
	int64_t early = offset_at(zone, wall - DAY), late = offset_at(zone, wall + DAY);
	bool fits_early = offset_at(zone, wall - early) == early;
	bool fits_late = offset_at(zone, wall - late) == late;
	g_autofree char *when = spell_wall(wall);
	g_autofree char *first = spell_offset(early);
	g_autofree char *second = spell_offset(late);

	*seconds = wall - (fits_early ? early : late);
	if (!fits_early && !fits_late)
		return option_error(error, "there is no %s here: daylight saving skips it", when);
	if (fits_early && fits_late && early != late)
		return option_error(error,
				    "%s comes twice here, as daylight saving ends; "
				    "add %s for the first or %s for the second",
				    when, first, second);
	return true;
}

/* -1 if the text has no such part. */
static int number_of(const GMatchInfo *match, const char *part)
{
	g_autofree char *digits = g_match_info_fetch_named(match, part);

	return digits && *digits ? (int)strtol(digits, NULL, 10) : -1;
}

static uint64_t fraction_of(const GMatchInfo *match)
{
	g_autofree char *digits = g_match_info_fetch_named(match, "fraction");
	g_autofree char *padded = g_strconcat(digits ?: "", "000000000", NULL);

	padded[9] = '\0';
	return strtoull(padded, NULL, 10);
}

static GTimeZone *zone_of(const GMatchInfo *match, GTimeZone *local)
{
	g_autofree char *offset = g_match_info_fetch_named(match, "offset");

	if (!offset || !*offset)
		return g_time_zone_ref(local);
	return g_ascii_isalpha(*offset) ? g_time_zone_new_utc()
					: g_time_zone_new_identifier(offset);
}

/* In seconds since midnight. RFC 3339 has leap seconds, and timetables have 24:00. */
static bool read_time_of_day(const GMatchInfo *match, int64_t *time, GError **error)
{
	int hour = MAX(number_of(match, "hour"), 0), minute = MAX(number_of(match, "minute"), 0);
	int second = MAX(number_of(match, "second"), 0);

	*time = (hour * INT64_C(60) + minute) * 60 + second;
	if (minute > 59 || second > 60 || *time > DAY)
		return option_error(error, "there is no such time of day");
	return true;
}

static bool read_date(const GMatchInfo *match, int64_t *midnight, GError **error)
{
	g_autoptr(GDateTime) date =
		g_date_time_new_utc(number_of(match, "year"), number_of(match, "month"),
				    number_of(match, "day"), 0, 0, 0);

	if (!date)
		return option_error(error, "there is no such date; write it as YEAR-MONTH-DAY");
	*midnight = g_date_time_to_unix(date);
	if (*midnight < 0 || *midnight > LATEST - DAY)
		return option_error(error, "expected a year from 1970 to 2261");
	return true;
}

/* The midnight before `time`, when the text has no date. */
static int64_t choose_day(const GMatchInfo *match, const struct date_time_context *context,
			  GTimeZone *zone, int64_t time)
{
	g_autofree char *word = g_match_info_fetch_named(match, "word");
	int64_t now = wall_of(context->now, zone), after = wall_of(context->after, zone);

	if (word && *word)
		return now - now % DAY - (strcmp(word, "today") ? DAY : 0);
	if (context->after)
		return after - after % DAY + (time > after % DAY ? 0 : DAY);
	return now - now % DAY - (time > now % DAY ? DAY : 0);
}

static bool read_calendar(const GMatchInfo *match, const struct date_time_context *context,
			  uint64_t *timestamp, GError **error)
{
	g_autoptr(GTimeZone) zone = zone_of(match, context->zone);
	int64_t time, midnight, seconds;

	if (!read_time_of_day(match, &time, error))
		return false;
	midnight = choose_day(match, context, zone, time);
	if (number_of(match, "year") >= 0 && !read_date(match, &midnight, error))
		return false;
	if (!place_wall(midnight + time, zone, &seconds, error))
		return false;
	*timestamp = MAX(MAX(seconds, 0) * NSEC_PER_SEC + fraction_of(match), 1);
	return true;
}

static bool read_ago(const GMatchInfo *match, uint64_t now, uint64_t *timestamp, GError **error)
{
	const struct value_spec spec = { .type = &value_time, .size = sizeof(uint64_t) };
	g_autofree char *amount = g_match_info_fetch(match, 1);
	uint64_t ago;

	if (!value_time.parse(&spec, amount, &ago, NULL))
		return option_error(error, "expected a time ago, such as -90s, -15m, -2h or -7d");
	*timestamp = ago < now ? now - ago : 1;
	return true;
}

bool date_time_parse(const char *text, const struct date_time_context *context, uint64_t *timestamp,
		     GError **error)
{
	g_autofree char *words = g_strstrip(g_ascii_strdown(text, -1));
	g_autoptr(GMatchInfo) ago = spelling_match_regex(AGO_PATTERN, words);
	g_autoptr(GMatchInfo) calendar = spelling_match_regex(CALENDAR_PATTERN, words);

	if (!strcmp(words, "now")) {
		*timestamp = context->now;
		return true;
	}
	if (ago)
		return read_ago(ago, context->now, timestamp, error);
	/* Each part of the pattern is optional, but an offset alone is not a time. */
	if (calendar && *words && !strchr("+-zu", *words))
		return read_calendar(calendar, context, timestamp, error);
	return option_error(error, "expected a time such as " EXAMPLES);
}
