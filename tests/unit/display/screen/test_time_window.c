/* The window, the timeline and the baseline. */
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

/* Ten seconds, which end at 11. The fourth is the busiest. */
static void play_burst(struct fake_screen *screen)
{
	for (int second = 2; second <= 10; second++)
		fake_screen_play(screen, 0, 0, second == 4 ? 2000 : 1);
	fake_screen_type(screen, "))");
}

static void expect_window(struct fake_screen *screen, const char *keys, uint64_t from, uint64_t to)
{
	fake_screen_type(screen, keys);
	assert_int_equal(screen->ui->query.from, from * NSEC_PER_SEC);
	assert_int_equal(screen->ui->query.to, to * NSEC_PER_SEC);
}

TEST(freezing_holds_the_window)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "f");
	fake_screen_play(&screen, 0, 0, 500);
	fake_screen_expect(&screen, "frozen");
	fake_screen_expect_selected(&screen, "app_2");
	fake_screen_type(&screen, " ");
	fake_screen_expect_selected(&screen, "db_1");
}

TEST(the_window_moves_within_the_history)
{
	FAKE_SCREEN(screen);

	play_burst(&screen);
	fake_screen_expect(&screen, "▅▁▁█▁▁▁▁▁▁");
	expect_window(&screen, "[[", 4, 9);
	expect_window(&screen, "(", 7, 9);
	expect_window(&screen, "{", 0, 2);
	expect_window(&screen, "!", 3, 5);
	fake_screen_expect(&screen, "frozen");
	expect_window(&screen, "}))", 1, 11);
	fake_screen_expect(&screen, "live");
	expect_window(&screen, "[zl", 10, 11);
}

TEST(the_timeline_follows_the_zoom_and_the_filter)
{
	FAKE_SCREEN(screen);

	fake_screen_play(&screen, 0, 0, 2000);
	fake_screen_play(&screen, 0, 700, 0);
	fake_screen_play(&screen, 10, 0, 0);
	expect_window(&screen, "!", 2, 3);
	expect_window(&screen, "/APP_3\n!", 3, 4);
	fake_screen_expect(&screen, " ▄▁█▁ ");
	/* A caller counts with all that it calls. */
	expect_window(&screen, "\033/app_1\n!", 1, 2);
	fake_screen_expect(&screen, " █▁▁▁ ");
	expect_window(&screen, "\033lt!", 1, 2);
	fake_screen_expect(&screen, " █▁▆▁ ");
	/* It goes on while the window stands still, also past the slices that it keeps. */
	for (int second = 0; second < 8; second++)
		fake_screen_play(&screen, second == 1 ? 900 : 0, 0, 3000);
	fake_screen_expect(&screen, " █▁▆▁▁█▁▁▁▁▁▁ ");
	expect_window(&screen, "l/nothing\n!", 12, 13);
	fake_screen_expect(&screen, "The history has no samples that match.");
	fake_screen_type(&screen, "\033\033");
	fake_screen_expect(&screen, " ▃▅▂▁▆█▆▆▆▆▆▆ ");
}

TEST(the_mouse_moves_and_sizes_the_window)
{
	int last;
	FAKE_SCREEN(screen);

	play_burst(&screen);
	last = (int)(fake_screen_find(&screen, "▅▁▁█") - grid_row(screen.grid, 1)) + 9;
	fake_screen_mouse(&screen, INPUT_CLICK, last - 6, 1);
	expect_window(&screen, "", 0, 5);
	fake_screen_mouse(&screen, INPUT_DRAG, last - 4, 1);
	expect_window(&screen, "", 4, 7);
	fake_screen_mouse(&screen, INPUT_WHEEL_DOWN, 0, 1);
	expect_window(&screen, "", 5, 8);
	fake_screen_mouse(&screen, INPUT_CLICK, 0, 1);
	expect_window(&screen, "", 0, 2);
	fake_screen_click(&screen, "frozen");
	expect_window(&screen, "", 8, 11);
}

TEST(a_recording_narrows_its_window_to_move_it)
{
	FAKE_SCREEN(screen);

	screen.playback->settings.time.window = 100 * NSEC_PER_SEC;
	play_burst(&screen);
	screen.playback->settings.input = "perf.data";
	fake_screen_restart(&screen);
	expect_window(&screen, "!", 4, 5);
	assert_false(fake_screen_shows(&screen, "does not fit"));
}

TEST(every_view_shows_the_window)
{
	FAKE_SCREEN(screen);

	fake_screen_play(&screen, 0, 0, 500);
	fake_screen_type(&screen, "[2C");
	fake_screen_expect(&screen, " 90.0%          + app\n");
	fake_screen_type(&screen, "3");
	fake_screen_expect(&screen, "▏app_2");
	fake_screen_type(&screen, "4");
	fake_screen_expect_selected(&screen, " 90.0%");
	fake_screen_type(&screen, "l");
	assert_false(fake_screen_shows(&screen, "app"));
}

TEST(a_baseline_compares_cpu_and_not_shares)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "b");
	fake_screen_play(&screen, 0, 300, 250);
	fake_screen_expect(&screen, "Change▾");
	fake_screen_expect_selected(&screen, "-60.0%   60.0%    0.0%    0.0%");
	fake_screen_expect(&screen, "+15.0%   10.0%   25.0%   45.5%");
	fake_screen_expect(&screen, " +0.0%   30.0%   30.0%   54.5%");
	fake_screen_type(&screen, "2C");
	fake_screen_expect(&screen, " 54.5%    -60.0%    90.0%    30.0%  + app\n"
				    " 45.5%    +15.0%    10.0%    25.0%  + db\n");
	fake_screen_type(&screen, "4");
	fake_screen_expect_selected(&screen, "-60.0%   90.0%   30.0%   54.5%");
	fake_screen_type(&screen, "1b");
	assert_false(fake_screen_shows(&screen, "app_2"));
}

TEST(a_baseline_colours_the_flame_graph)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "b3");
	fake_screen_play(&screen, 200, 300, 500);
	assert_int_equal(fake_screen_find(&screen, "app_2")->style, STYLE_FLAME_FALLEN_MUCH);
	assert_int_equal(fake_screen_find(&screen, "app_3")->style, STYLE_FLAME_NEUTRAL);
	assert_int_equal(fake_screen_find(&screen, "db_1")->style, STYLE_FLAME_RISEN_MUCH);
}

TEST(a_baseline_outlives_the_history_until_the_question_changes)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "b");
	fake_screen_play(&screen, 0, 300, 100);
	history_forget(screen.playback->history, screen.playback->time);
	fake_screen_play(&screen, 0, 300, 100);
	fake_screen_expect_selected(&screen, "-60.0%");
	fake_screen_type(&screen, "t");
	fake_screen_expect(&screen, "The baseline is dropped");
	assert_false(fake_screen_shows(&screen, "Change"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(freezing_holds_the_window),
		cmocka_unit_test(the_window_moves_within_the_history),
		cmocka_unit_test(the_timeline_follows_the_zoom_and_the_filter),
		cmocka_unit_test(the_mouse_moves_and_sizes_the_window),
		cmocka_unit_test(a_recording_narrows_its_window_to_move_it),
		cmocka_unit_test(every_view_shows_the_window),
		cmocka_unit_test(a_baseline_compares_cpu_and_not_shares),
		cmocka_unit_test(a_baseline_colours_the_flame_graph),
		cmocka_unit_test(a_baseline_outlives_the_history_until_the_question_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
