/* The call tree and the flame graph. */
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

TEST(the_tree_follows_the_hot_path_until_it_is_touched)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "2");
	fake_screen_expect_selected(&screen, "app_2");
	fake_screen_play(&screen, 100, 0, 900);
	fake_screen_expect_selected(&screen, "db_1");
	fake_screen_expect(&screen, "+ app\n");
	fake_screen_press(&screen, INPUT_UP);
	fake_screen_play(&screen, 900, 0, 100);
	fake_screen_expect_selected(&screen, "db_0");
	fake_screen_expect(&screen, "+ app\n");
}

TEST(the_hot_path_opens_with_one_key)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "2Ce");
	fake_screen_expect(&screen, " 90.0%           - app_0  app\n"
				    " 60.0%            - app_1  app\n"
				    " 60.0%   60.0%       app_2  app\n"
				    " 30.0%   30.0%      app_3  app\n"
				    " 10.0%          + db\n");
	fake_screen_expect_selected(&screen, "app_2");
	fake_screen_type(&screen, "%");
	fake_screen_expect(&screen, " 66.7%            - app_1  app\n100.0%  100.0%");
	fake_screen_type(&screen, "c");
	fake_screen_expect(&screen, " 60.0%  app  app  app_2\n");
	fake_screen_press(&screen, INPUT_ESCAPE);
	fake_screen_expect_selected(&screen, "app_2");
}

TEST(the_settings_choose_order_shares_and_threshold)
{
	FAKE_SCREEN(screen);

	screen.playback->settings.graph =
		(struct graph_settings){ GRAPH_FRACTAL, GRAPH_CALLEE_FIRST, true, .threshold = 35 };
	fake_screen_restart(&screen);
	fake_screen_type(&screen, "2+");
	fake_screen_expect(&screen, " 60.0%          - app_2  app\n"
				    "100.0%           + app_1  app\n"
				    " 40.0%          + (2 below 35%)\n");
	fake_screen_press(&screen, INPUT_END);
	fake_screen_type(&screen, "\n");
	fake_screen_expect_selected(&screen, " 30.0%          + app_3");
	fake_screen_expect(&screen, "db_1");
}

TEST(the_filter_keeps_the_stacks_that_match)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "2/APP_3\n");
	fake_screen_expect(&screen, " 30.0%          - app\n");
	fake_screen_expect_selected(&screen, "app_3");
	assert_false(fake_screen_shows(&screen, "db"));
	fake_screen_type(&screen, "/x");
	fake_screen_expect(&screen, "Nothing matches");
}

TEST(frames_keep_their_order_and_colour)
{
	enum style before;
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "3");
	before = fake_screen_find(&screen, "app_3")->style;
	assert_in_range(before, STYLE_FLAME_USER, STYLE_FLAME_USER + FLAME_SHADES - 1);
	fake_screen_play(&screen, 100, 400, 500);
	fake_screen_expect(&screen, "▏app_1  ▏app_3                          ▏db_1\n");
	assert_int_equal(fake_screen_find(&screen, "app_3")->style, before);
}

TEST(a_search_counts_each_stack_once)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "3/app_\n");
	fake_screen_expect(&screen, "/app_ matches 90.0%");
	assert_int_equal(fake_screen_find(&screen, "app_2")->style, STYLE_FLAME_MATCH);
}

TEST(the_mouse_chooses_and_zooms)
{
	FAKE_SCREEN(screen);

	fake_screen_click(&screen, "3 Flame");
	fake_screen_click(&screen, "app_3");
	fake_screen_expect(&screen, "30.0%  app_3  app");
	fake_screen_mouse(&screen, INPUT_DOUBLE_CLICK, 0, 0);
	assert_false(fake_screen_shows(&screen, "app_1"));
	fake_screen_click(&screen, "Esc back");
	fake_screen_expect(&screen, "app_1");
}

TEST(only_the_time_with_stacks_is_shown)
{
	FAKE_SCREEN(screen);

	screen.status.stacks = false;
	fake_screen_type(&screen, "))2");
	fake_screen_expect(&screen, "Taking stacks from now on.");
	screen.status.stacks_refusal = "This recording has none.";
	fake_screen_type(&screen, "3");
	fake_screen_expect(&screen, "This recording has none.");

	screen.status.stacks_refusal = NULL;
	screen.status.stacks = true;
	screen.status.stacks_since = screen.playback->time;
	fake_screen_play(&screen, 0, 0, 100);
	fake_screen_expect(&screen, "live, 1.0 s");
	assert_false(fake_screen_shows(&screen, "app"));
	fake_screen_type(&screen, "[");
	fake_screen_expect(&screen, "Stacks were not yet taken in this window.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tree_follows_the_hot_path_until_it_is_touched),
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
