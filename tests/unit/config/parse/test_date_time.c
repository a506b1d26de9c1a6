#include "config/parse/date_time.h"
#include "config/settings.h"
#include "tests/unit/support/unit.h"

/* In 2026 its clocks skip 02:00 to 03:00 on March 29, and repeat that hour on October 25. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define NOW "2026-12-25T12:00:00+01:00"

static uint64_t exactly(const char *iso)
{
	g_autoptr(GDateTime) time = iso ? g_date_time_new_from_iso8601(iso, NULL) : NULL;

	if (!time)
		return 0;
	return g_date_time_to_unix(time) * NSEC_PER_SEC +
	       g_date_time_get_microsecond(time) * NSEC_PER_USEC;
}

/* `wanted` is a time in ISO 8601, or else a part of the error. */
static void expect_at(const char *now, const char *after, const char *text, const char *wanted)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(ZONE);
	const struct date_time_context context = { zone, exactly(now), exactly(after) };
	g_autoptr(GError) error = NULL;
	uint64_t moment = 0;

	date_time_parse(text, &context, &moment, &error);
	if (error ? !strstr(error->message, wanted) : moment != exactly(wanted))
		fail_msg("%s: %s", text, error ? error->message : date_time_format(moment, zone));
}

static void expect(const char *text, const char *wanted)
{
	expect_at(NOW, NULL, text, wanted);
}

TEST(a_time_of_day_is_the_latest_past_one)
{
	expect("03:10", "2026-12-25T03:10:00+01:00");
	expect(" 3:10:30 ", "2026-12-25T03:10:30+01:00");
	expect("12:00", NOW);
	expect("12:00:01", "2026-12-24T12:00:01+01:00");
	expect("11:30Z", "2026-12-24T11:30:00Z");
}

TEST(an_end_is_the_first_after_its_start)
{
	expect_at(NOW, "2026-12-24T23:50:00+01:00", "00:10", "2026-12-25T00:10:00+01:00");
	expect_at(NOW, "2026-12-20T03:10:00+01:00", "03:15", "2026-12-20T03:15:00+01:00");
	expect_at(NOW, "2026-12-20T03:10:00+01:00", "03:10", "2026-12-21T03:10:00+01:00");
	expect_at(NOW, "2026-12-20T03:10:00+01:00", "24:00", "2026-12-21T00:00:00+01:00");
	expect_at(NOW, "2026-12-20T03:10:00+01:00", "today 1:00", "2026-12-25T01:00:00+01:00");
}

TEST(words_and_times_ago)
{
	expect("Now", NOW);
	expect("today", "2026-12-25T00:00:00+01:00");
	expect("yesterday 03:10", "2026-12-24T03:10:00+01:00");
	expect("-15m", "2026-12-25T11:45:00+01:00");
	expect("15m ago", "2026-12-25T11:45:00+01:00");
	expect("1.5 h ago", "2026-12-25T10:30:00+01:00");
}

TEST(dates_and_offsets)
{
	expect("2026-12-24", "2026-12-24T00:00:00+01:00");
	expect("2026-07-01 03:10", "2026-07-01T03:10:00+02:00");
	expect("2026-12-24t03:10:00z", "2026-12-24T03:10:00Z");
	expect("2026-12-24T03:10:00.25-05:30", "2026-12-24T08:40:00.25Z");
	expect("2026-12-24 03:10 +0900", "2026-12-23T18:10:00Z");
	expect("2026-12-24 03:10 UTC", "2026-12-24T03:10:00Z");
	expect("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z");
}

TEST(daylight_saving_is_named)
{
	expect("2026-03-29 02:30", "daylight saving skips it");
	expect("2026-03-29 01:59", "2026-03-29T00:59:00Z");
	expect("2026-03-29 03:00", "2026-03-29T01:00:00Z");
	expect("2026-10-25 02:30", "add +02:00 for the first or +01:00 for the second");
	expect("2026-10-25 02:30+02:00", "2026-10-25T00:30:00Z");
	expect("2026-10-25 03:00", "2026-10-25T02:00:00Z");
	expect_at("2026-03-29T12:00:00Z", NULL, "02:30", "there is no 2026-03-29 02:30:00");
	expect_at("2026-03-29T12:00:00Z", NULL, "23:00", "2026-03-28T23:00:00+01:00");
}

TEST(nonsense_is_refused)
{
	static const char *const texts[] = { "", "z", "+01:00", "-15", "15m", "310", "soon" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		expect(texts[i], "expected a time such as");
	expect("-15x", "expected a time ago");
	expect("25:00", "no such time of day");
	expect("03:60", "no such time of day");
	expect("2026-02-30", "no such date");
	expect("9999-01-01", "expected a year");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_time_of_day_is_the_latest_past_one),
		cmocka_unit_test(an_end_is_the_first_after_its_start),
		cmocka_unit_test(words_and_times_ago),
		cmocka_unit_test(dates_and_offsets),
		cmocka_unit_test(daylight_saving_is_named),
		cmocka_unit_test(nonsense_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
