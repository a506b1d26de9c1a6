/* What the recorder does over hours and days, on a made-up clock. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "config/parse/option_values.h"
#include "display/export/recorder/output_folder.h"
#include "display/export/recorder/spike_trigger.h"
#include "display/export/recorder/stored_files.h"
#include "live/codec/gzip.h"
#include "tests/unit/support/unit.h"

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)
#define THEN INT64_C(1798081800) /* 2026-12-24 03:10 UTC */
#define BOOT 1000

TEST(a_name_has_one_spelling)
{
	static const char *const others[] = {
		"",
		"-20261224T031000Z-000042.pb.gz",
		".a-20261224T031000Z-000042.pb.gz",
		"a-20261224T031000Z-42.pb.gz",
		"a-20261224T031000Z-0000042.pb.gz",
		"a-20260231T031000Z-000042.pb.gz",
		"a_20261224T031000Z-000042.pb.gz",
		"a-20261224T031000Z-000042.pb.gz~",
	};
	struct file_name name = { .start = THEN, .serial = 42 }, read;
	g_autofree char *text = NULL;

	file_name_set_host(&name, "../web 1-a");
	text = file_name_format(&name);
	assert_string_equal(text, "_._web_1-a-20261224T031000Z-000042.pb.gz");
	assert_true(file_name_parse(text, &read));
	assert_true(g_str_equal(read.host, name.host) && read.start == THEN && read.serial == 42);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		assert_false(file_name_parse(others[i], &read));
}

TEST(keep_tells_minutes_from_megabytes)
{
	static const struct {
		const char *text;
		uint64_t megabytes, minutes;
	} cases[] = {
		{ "10m", 0, 10 },  { "10Min", 0, 10 }, { "1.5H", 0, 90 }, { "10M", 10, 0 },
		{ "10mb", 10, 0 }, { "1 g", 1024, 0 }, { "10", 0, 0 },	  { "0s", 0, 0 },
		{ "1K", 0, 0 },	   { "-1d", 0, 0 },    { "1w", 0, 0 },	  { "1.2.3G", 0, 0 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct keep_limit keep;

		assert_int_equal(value_keep.parse(NULL, cases[i].text, &keep, NULL),
				 cases[i].megabytes || cases[i].minutes);
		assert_int_equal(keep.bytes, cases[i].megabytes << 20);
		assert_int_equal(keep.time, cases[i].minutes * 60 * NSEC_PER_SEC);
	}
}

TEST(a_rule_that_cannot_hold_is_refused)
{
	static const char *const bad[] = { "",	      "cpu>",	 "cpu<5%",   "cpu>101%",
					   "cpu>100", "mem>80%", "cpu>8.0.", "cpu>80%x" };
	struct trigger_rule rule;

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(value_trigger.parse(NULL, bad[i], &rule, NULL));
	assert_true(value_trigger.parse(NULL, "Cpu >= 100", &rule, NULL));
	assert_true(rule.given && rule.or_equal && rule.percent == 100 && !rule.of_target);
	assert_false(value_trigger.parse(NULL, "target>.", &rule, NULL));
	assert_true(value_trigger.parse(NULL, "target>250.5%", &rule, NULL));
	assert_true(rule.of_target && !rule.or_equal && rule.percent == 250.5);
}

/* Spikes fill the seconds 100 to 102, 108, 135 and 300. A tenth of second 200 is no spike. */
static void check_spikes(unsigned int slices_a_second)
{
	const uint64_t length = NSEC_PER_SEC / slices_a_second;
	struct trigger trigger = { .rule = { .given = true, .percent = 80 } };
	unsigned int picks[400] = {};

	for (uint64_t time = 0; time < G_N_ELEMENTS(picks) * NSEC_PER_SEC; time += length) {
		uint64_t second = time / NSEC_PER_SEC;
		bool busy = (second >= 100 && second <= 102) || second == 108 || second == 135 ||
			    second == 300 || (time == 200 * NSEC_PER_SEC && slices_a_second > 1);
		struct slice slice = { time, time + length, .usage = { busy ? 100 : 50, 100 } };

		for (uint64_t at = trigger_pick(&trigger, &slice); at < slice.end; at += length)
			picks[at / NSEC_PER_SEC]++;
	}
	for (size_t second = 0; second < G_N_ELEMENTS(picks); second++) {
		bool wanted = (second >= 70 && second <= 145) || (second >= 270 && second <= 310);

		assert_int_equal(picks[second], wanted * slices_a_second);
	}
}

TEST(a_trigger_picks_each_second_around_a_spike_once)
{
	check_spikes(1);
	check_spikes(10);
}

struct room {
	char *path;
	struct stored_files stored;
};

static int make_room(void **state)
{
	struct room *room = *state = g_new0(struct room, 1);

	room->path = g_dir_make_tmp("ktop-test-XXXXXX", NULL);
	room->stored.folder = folder_open(room->path, NULL);
	file_name_set_host(&room->stored.name, "web1");
	return room->stored.folder < 0;
}

static int remove_room(void **state)
{
	struct room *room = *state;
	g_autoptr(GDir) listing = g_dir_open(room->path, 0, NULL);

	for (const char *name; (name = g_dir_read_name(listing));)
		unlinkat(room->stored.folder, name, 0);
	close(room->stored.folder);
	g_rmdir(room->path);
	stored_files_clear(&room->stored);
	g_free(room->path);
	g_free(room);
	return 0;
}

static char *name_of_day(int day)
{
	return file_name_format(&(struct file_name){ "web1", THEN + day * DAY, day });
}

/* One file on each of the days 1 to 9. */
static void plant(struct room *room)
{
	g_autoptr(GBytes) plain = g_bytes_new_static("#ktop version=1", 15);
	g_autoptr(GBytes) content = gzip_pack(plain);

	for (int day = 1; day <= 9; day++) {
		g_autofree char *name = name_of_day(day);
		g_autofree char *path = g_build_filename(room->path, name, NULL);

		assert_true(g_file_set_contents_full(path, g_bytes_get_data(content, NULL),
						     g_bytes_get_size(content), 0, 0600, NULL));
	}
}

static void expect_days(struct room *room, uint64_t growing, int64_t now, const char *wanted)
{
	g_autoptr(GString) days = g_string_new(NULL);

	stored_files_prune(&room->stored, growing, now);
	for (int day = 1; day <= 9; day++) {
		g_autofree char *name = name_of_day(day);

		if (!faccessat(room->stored.folder, name, F_OK, 0))
			g_string_append_printf(days, "%d", day);
	}
	assert_string_equal(days->str, wanted);
}

static void files_age_and_a_step_of_the_clock_costs_a_quarter_at_most(void **state)
{
	struct room *room = *state;

	room->stored.keep.time = 7 * DAY * NSEC_PER_SEC;
	plant(room);
	stored_files_load(&room->stored, room->stored.folder, THEN - 1000 * DAY, BOOT);
	expect_days(room, 0, BOOT, "23456789");
	stored_files_load(&room->stored, room->stored.folder, THEN + 9 * DAY + HOUR, BOOT);
	expect_days(room, 0, BOOT, "3456789");
	stored_files_load(&room->stored, room->stored.folder, THEN + 1000 * DAY, BOOT);
	expect_days(room, 0, BOOT, "456789");
	expect_days(room, 0, BOOT + 2 * DAY, "6789");
	expect_days(room, 0, BOOT + 7 * DAY, "");
}

static void size_counts_blocks_and_the_growing_file_and_what_was_moved_away(void **state)
{
	struct room *room = *state;
	g_autofree char *moved = name_of_day(8);

	room->stored.keep.bytes = 6 << 12;
	plant(room);
	stored_files_load(&room->stored, room->stored.folder, THEN, BOOT);
	expect_days(room, 1, BOOT, "56789");
	unlinkat(room->stored.folder, moved, 0);
	expect_days(room, 2 << 12, BOOT + HOUR, "5679");
	room->stored.keep.bytes = 1;
	expect_days(room, 0, BOOT + HOUR, "9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_has_one_spelling),
		cmocka_unit_test(keep_tells_minutes_from_megabytes),
		cmocka_unit_test(a_rule_that_cannot_hold_is_refused),
		cmocka_unit_test(a_trigger_picks_each_second_around_a_spike_once),
		cmocka_unit_test_setup_teardown(
			files_age_and_a_step_of_the_clock_costs_a_quarter_at_most, make_room,
			remove_room),
		cmocka_unit_test_setup_teardown(
			size_counts_blocks_and_the_growing_file_and_what_was_moved_away, make_room,
			remove_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
