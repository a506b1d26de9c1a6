/* The window, the timeline and the baseline. */
#include "tests/unit/support/stage.h"
#include "tests/unit/support/unit.h"

/* Ten seconds, which end at 11. The fourth is the busiest. */
static void play_burst(struct stage *stage)
{
	for (int second = 2; second <= 10; second++)
		stage_play(stage, 0, 0, second == 4 ? 2000 : 1);
	stage_type(stage, "))");
}

static void expect_window(struct stage *stage, const char *keys, uint64_t from, uint64_t to)
{
	stage_type(stage, keys);
	assert_int_equal(stage->ui->query.from, from * NSEC_PER_SEC);
	assert_int_equal(stage->ui->query.to, to * NSEC_PER_SEC);
}

TEST(freezing_holds_the_window)
{
	STAGE(stage);

	stage_type(&stage, "f");
	stage_play(&stage, 0, 0, 500);
	stage_expect(&stage, "frozen");
	stage_expect_selected(&stage, "app_2");
	stage_type(&stage, " ");
	stage_expect_selected(&stage, "db_1");
}

TEST(the_window_moves_within_the_history)
{
	STAGE(stage);

	play_burst(&stage);
	stage_expect(&stage, "▅▁▁█▁▁▁▁▁▁");
	expect_window(&stage, "[[", 4, 9);
	expect_window(&stage, "(", 7, 9);
	expect_window(&stage, "{", 0, 2);
	expect_window(&stage, "!", 3, 5);
	stage_expect(&stage, "frozen");
	expect_window(&stage, "}))", 1, 11);
	stage_expect(&stage, "live");
	expect_window(&stage, "[zl", 10, 11);
}

TEST(the_mouse_moves_and_sizes_the_window)
{
	int last;
	STAGE(stage);

	play_burst(&stage);
	last = (int)(stage_find(&stage, "▅▁▁█") - grid_row(stage.grid, 1)) + 9;
	stage_mouse(&stage, INPUT_CLICK, last - 6, 1);
	expect_window(&stage, "", 0, 5);
	stage_mouse(&stage, INPUT_DRAG, last - 4, 1);
	expect_window(&stage, "", 4, 7);
	stage_mouse(&stage, INPUT_WHEEL_DOWN, 0, 1);
	expect_window(&stage, "", 5, 8);
	stage_mouse(&stage, INPUT_CLICK, 0, 1);
	expect_window(&stage, "", 0, 2);
	stage_click(&stage, "frozen");
	expect_window(&stage, "", 8, 11);
}

TEST(a_recording_narrows_its_window_to_move_it)
{
	STAGE(stage);

	stage.playback->settings.time.window = 100 * NSEC_PER_SEC;
	play_burst(&stage);
	stage.playback->settings.input = "perf.data";
	stage_restart(&stage);
	expect_window(&stage, "!", 4, 5);
	assert_false(stage_shows(&stage, "does not fit"));
}

TEST(every_view_shows_the_window)
{
	STAGE(stage);

	stage_play(&stage, 0, 0, 500);
	stage_type(&stage, "[2");
	stage_expect(&stage, " 90.0%          + app\n");
	stage_type(&stage, "3");
	stage_expect(&stage, "▏app_2");
	stage_type(&stage, "4");
	stage_expect_selected(&stage, " 90.0%");
	stage_type(&stage, "l");
	assert_false(stage_shows(&stage, "app"));
}

TEST(a_baseline_compares_cpu_and_not_shares)
{
	STAGE(stage);

	stage_type(&stage, "b");
	stage_play(&stage, 0, 300, 250);
	stage_expect(&stage, "Change▾");
	stage_expect_selected(&stage, "-60.0%    0.0%");
	stage_expect(&stage, "+15.0%   45.5%");
	stage_expect(&stage, " +0.0%   54.5%");
	stage_type(&stage, "2");
	stage_expect(&stage, " 54.5%  -60.0%  + app\n 45.5%  +15.0%  + db\n");
	stage_type(&stage, "4");
	stage_expect_selected(&stage, "-60.0%   54.5%");
	stage_type(&stage, "1b");
	assert_false(stage_shows(&stage, "app_2"));
}

TEST(a_baseline_colours_the_flame_graph)
{
	STAGE(stage);

	stage_type(&stage, "b3");
	stage_play(&stage, 200, 300, 500);
	assert_int_equal(stage_find(&stage, "app_2")->style, STYLE_FLAME_FALLEN_MUCH);
	assert_int_equal(stage_find(&stage, "app_3")->style, STYLE_FLAME_NEUTRAL);
	assert_int_equal(stage_find(&stage, "db_1")->style, STYLE_FLAME_RISEN_MUCH);
}

TEST(a_baseline_outlives_the_history_until_the_question_changes)
{
	STAGE(stage);

	stage_type(&stage, "b");
	stage_play(&stage, 0, 300, 100);
	history_forget(stage.playback->history, stage.playback->time);
	stage_play(&stage, 0, 300, 100);
	stage_expect_selected(&stage, "-60.0%");
	stage_type(&stage, "t");
	stage_expect(&stage, "The baseline is dropped");
	assert_false(stage_shows(&stage, "Change"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(freezing_holds_the_window),
		cmocka_unit_test(the_window_moves_within_the_history),
		cmocka_unit_test(the_mouse_moves_and_sizes_the_window),
		cmocka_unit_test(a_recording_narrows_its_window_to_move_it),
		cmocka_unit_test(every_view_shows_the_window),
		cmocka_unit_test(a_baseline_compares_cpu_and_not_shares),
		cmocka_unit_test(a_baseline_colours_the_flame_graph),
		cmocka_unit_test(a_baseline_outlives_the_history_until_the_question_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
