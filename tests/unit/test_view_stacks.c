/* The call tree and the flame graph. */
#include "tests/unit/support/stage.h"
#include "tests/unit/support/unit.h"

TEST(the_hot_path_opens_with_one_key)
{
	STAGE(stage);

	stage_type(&stage, "2e");
	stage_expect(&stage, " 90.0%           - app_0  app\n"
			     " 60.0%            - app_1  app\n"
			     " 60.0%   60.0%       app_2  app\n"
			     " 30.0%   30.0%      app_3  app\n"
			     " 10.0%          + db\n");
	stage_expect_selected(&stage, "app_2");
	stage_type(&stage, "%");
	stage_expect(&stage, " 66.7%            - app_1  app\n100.0%  100.0%");
	stage_type(&stage, "c");
	stage_expect(&stage, " 60.0%  app  app  app_2\n");
	stage_press(&stage, INPUT_ESCAPE);
	stage_expect_selected(&stage, "app_2");
}

TEST(the_settings_choose_order_shares_and_threshold)
{
	STAGE(stage);

	stage.playback->settings.graph =
		(struct graph_settings){ GRAPH_FRACTAL, GRAPH_CALLEE_FIRST, true, .threshold = 35 };
	stage_restart(&stage);
	stage_type(&stage, "2+");
	stage_expect(&stage, " 60.0%          - app_2  app\n"
			     "100.0%           + app_1  app\n"
			     " 40.0%          + (2 below 35%)\n");
	stage_press(&stage, INPUT_END);
	stage_type(&stage, "\n");
	stage_expect_selected(&stage, " 30.0%          + app_3");
	stage_expect(&stage, "db_1");
}

TEST(the_filter_keeps_the_stacks_that_match)
{
	STAGE(stage);

	stage_type(&stage, "2/APP_3\n");
	stage_expect(&stage, " 30.0%          + app\n\n");
	stage_type(&stage, "/x");
	stage_expect(&stage, "Nothing matches");
}

TEST(frames_keep_their_order_and_colour)
{
	enum style before;
	STAGE(stage);

	stage_type(&stage, "3");
	before = stage_find(&stage, "app_3")->style;
	assert_in_range(before, STYLE_FLAME_USER, STYLE_FLAME_USER + FLAME_SHADES - 1);
	stage_play(&stage, 100, 400, 500);
	stage_expect(&stage, "▏app_1  ▏app_3                          ▏db_1\n");
	assert_int_equal(stage_find(&stage, "app_3")->style, before);
}

TEST(a_search_counts_each_stack_once)
{
	STAGE(stage);

	stage_type(&stage, "3/app_\n");
	stage_expect(&stage, "/app_ matches 90.0%");
	assert_int_equal(stage_find(&stage, "app_2")->style, STYLE_FLAME_MATCH);
}

TEST(the_mouse_chooses_and_zooms)
{
	STAGE(stage);

	stage_click(&stage, "3 Flame");
	stage_click(&stage, "app_3");
	stage_expect(&stage, "30.0%  app_3  app");
	stage_mouse(&stage, INPUT_DOUBLE_CLICK, 0, 0);
	assert_false(stage_shows(&stage, "app_1"));
	stage_click(&stage, "Esc back");
	stage_expect(&stage, "app_1");
}

TEST(only_the_time_with_stacks_is_shown)
{
	STAGE(stage);

	stage.info.stacks = false;
	stage_type(&stage, "))2");
	stage_expect(&stage, "Taking stacks from now on.");
	stage.info.stacks_refusal = "This recording has none.";
	stage_type(&stage, "3");
	stage_expect(&stage, "This recording has none.");

	stage.info.stacks_refusal = NULL;
	stage.info.stacks = true;
	stage.info.stacks_since = stage.playback->time;
	stage_play(&stage, 0, 0, 100);
	stage_expect(&stage, "live, 1.0 s");
	assert_false(stage_shows(&stage, "app"));
	stage_type(&stage, "[");
	stage_expect(&stage, "Stacks were not yet taken in this window.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_hot_path_opens_with_one_key),
		cmocka_unit_test(the_settings_choose_order_shares_and_threshold),
		cmocka_unit_test(the_filter_keeps_the_stacks_that_match),
		cmocka_unit_test(frames_keep_their_order_and_colour),
		cmocka_unit_test(a_search_counts_each_stack_once),
		cmocka_unit_test(the_mouse_chooses_and_zooms),
		cmocka_unit_test(only_the_time_with_stacks_is_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
