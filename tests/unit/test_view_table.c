/* The functions view, and the callers and callees of a row. */
#include "tests/unit/support/stage.h"
#include "tests/unit/support/unit.h"

TEST(the_table_at_80_columns)
{
	STAGE(stage);

	stage_expect(&stage, "  Self▾  Total     CPU  Trend     Command  Object  Symbol\n"
			     " 60.0%   60.0%   60.0%         ▆  app      app     app_2\n"
			     " 30.0%   30.0%   30.0%         ▆  app      app     app_3\n"
			     " 10.0%   10.0%   10.0%         ▆  db       db      db_1\n"
			     "  0.0%   90.0%    0.0%            app      app     app_0\n");
}

TEST(the_trend_has_a_step_for_each_second)
{
	STAGE(stage);

	stage_play(&stage, 0, 300, 100);
	stage_play(&stage, 260, 300, 100);
	stage_expect(&stage, "▆ ▃  app      app     app_2");
	stage_expect(&stage, "▆▆▆  app      app     app_3");
	stage_type(&stage, "[[");
	stage_expect(&stage, "  ▆  app      app     app_2");
}

TEST(the_cursor_follows_its_row_once_moved)
{
	STAGE(stage);

	stage_play(&stage, 200, 700, 100);
	stage_expect_selected(&stage, "app_3");
	stage_press(&stage, INPUT_DOWN);
	stage_play(&stage, 100, 600, 300);
	stage_expect_selected(&stage, "app_2");
	stage_press(&stage, INPUT_HOME);
	stage_play(&stage, 100, 300, 600);
	stage_expect_selected(&stage, "db_1");
}

TEST(scrolling_keeps_the_cursor_in_sight)
{
	STAGE(stage);

	stage_resize(&stage, 80, 6);
	stage_press(&stage, INPUT_PAGE_DOWN);
	stage_expect_selected(&stage, "db_1");
	assert_false(stage_shows(&stage, "app_2"));
	stage_press(&stage, INPUT_END);
	stage_press(&stage, INPUT_DOWN);
	stage_expect_selected(&stage, "db_0");
	stage_press(&stage, INPUT_PAGE_UP);
	stage_expect_selected(&stage, "app_0");
}

TEST(each_column_sorts)
{
	const char *const firsts[] = { "app_0", "app_2", "app_2", "app_2", "app_0", "app_2" };
	STAGE(stage);

	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++) {
		stage_type(&stage, "s");
		stage_expect_selected(&stage, firsts[i]);
	}
	stage_type(&stage, "<");
	stage_expect(&stage, "Symbol▴");
	stage_click(&stage, "Total");
	stage_expect_selected(&stage, "app_0");
}

TEST(the_filter_works_as_it_is_typed)
{
	STAGE(stage);

	playback_exec(stage.playback, DB, "GRÖSSE");
	stage_play(&stage, 600, 300, 100);
	stage_type(&stage, "/P_3");
	stage_expect_selected(&stage, " 30.0%");
	assert_false(stage_shows(&stage, "app_2"));
	stage_type(&stage, "q");
	stage_expect(&stage, "Nothing matches \"P_3q\"");
	assert_false(stage.ui->quit);
	stage_type(&stage, "\025größé\177e\n");
	stage_expect_selected(&stage, "GRÖSSE");
	stage_press(&stage, INPUT_ESCAPE);
	stage_expect_selected(&stage, "app_2");
}

TEST(regrouping_needs_no_new_samples)
{
	STAGE(stage);

	stage_type(&stage, "g");
	stage_click(&stage, "pid");
	stage_resize(&stage, 80, 24);
	stage_click(&stage, "dso");
	stage_click(&stage, "symbol");
	stage_type(&stage, "g");
	stage_expect(&stage, " 90.0%   90.0%   90.0%         ▆  app      8388608\n");
	stage_type(&stage, "a");
	stage_expect(&stage, "Press g and add symbol");
	stage_type(&stage, "t");
	stage_expect(&stage, "› app (pid 8388608)");
	assert_false(stage_shows(&stage, "8388609"));
}

TEST(nested_rows_open_and_close)
{
	STAGE(stage);

	stage_type(&stage, "H");
	stage_expect(&stage, " 90.0%   90.0%  + app\n 10.0%   10.0%  + db\n");
	stage_type(&stage, "\n");
	stage_press(&stage, INPUT_DOWN);
	stage_press(&stage, INPUT_RIGHT);
	stage_play(&stage, 100, 200, 700);
	stage_expect(&stage, " 70.0%   70.0%  + db\n"
			     " 30.0%   30.0%  - app\n"
			     " 30.0%   30.0%    - app\n"
			     " 20.0%   20.0%        app_3\n"
			     " 10.0%   10.0%        app_2\n");
	stage_expect_selected(&stage, "    - app");
	stage_type(&stage, "C/db_1");
	stage_expect(&stage, " 70.0%   70.0%        db_1\n");
}

TEST(zooms_pile_up_and_esc_undoes_them)
{
	STAGE(stage);

	stage_type(&stage, "td");
	stage_expect(&stage, "› app › app");
	assert_false(stage_shows(&stage, "db_1"));
	stage_expect_selected(&stage, " 60.0%");
	stage_type(&stage, "\033t");
	stage_expect(&stage, "db_1");
}

TEST(kernel_and_user_are_never_both_hidden)
{
	STAGE(stage);

	stage_type(&stage, "U");
	stage_expect(&stage, "The filters hide every row.");
	stage_type(&stage, "K");
	stage_expect(&stage, "kernel hidden");
	stage_expect(&stage, "app_2");
}

TEST(enter_walks_the_call_graph)
{
	STAGE(stage);

	stage_type(&stage, "\n");
	stage_expect(&stage, " 60.0%  app  app  app_2\n"
			     " Total    Part  Object  Symbol\n"
			     " Callers\n"
			     " 60.0%  100.0%  app     app_1 ← app_0\n");
	stage_type(&stage, "\n\n");
	stage_expect(&stage, " Callees\n"
			     " 60.0%   66.7%  app     app_1 → app_2\n"
			     " 30.0%   33.3%  app     app_3\n");
	stage_press(&stage, INPUT_DOWN);
	stage_play(&stage, 100, 800, 100);
	stage_expect_selected(&stage, "app_1");
	stage_press(&stage, INPUT_ESCAPE);
	stage_expect_selected(&stage, "app_2");
}

TEST(tab_shows_each_event_with_its_own_figures)
{
	struct record fault = { .kind = RECORD_SAMPLE,
				.pid = DB,
				.tid = DB,
				.event = 2,
				.sample = { .ip = PLAYBACK_BASE, .weight = 250, .ticks = 1 } };
	const unsigned int count = 3;
	g_autofree struct session_info *infos = g_new(struct session_info, count);
	STAGE(stage);

	for (unsigned int i = 0; i < count; i++) {
		infos[i] = stage.info;
		infos[i].event_index = i;
		infos[i].event_count = count;
		infos[i].weighs_time = !i;
	}
	infos[1].from_wildcard = true;
	infos[2].event = "page-faults";
	stage.ui->info = infos;
	playback_record(stage.playback, fault);
	playback_record(stage.playback,
			(struct record){ .kind = RECORD_LOST_SAMPLES, .event = 2, .count = 7 });
	stage_play(&stage, 600, 0, 0);
	stage_expect(&stage, "lost 0");
	stage_expect_selected(&stage, "100.0%  100.0%   60.0%");
	stage_type(&stage, "\t");
	stage_expect(&stage, "page-faults 1000 Hz  Tab 3/3");
	stage_expect(&stage, "lost 7");
	stage_expect_selected(&stage, "100.0%  100.0%   250.0");
	assert_false(stage_shows(&stage, "app"));
	stage_type(&stage, "\t");
	stage_expect_selected(&stage, "app_2");
}

TEST(totals_wait_until_all_of_the_window_has_stacks)
{
	STAGE(stage);

	stage.info.stacks_since = stage.playback->time;
	stage_type(&stage, ")");
	stage_play(&stage, 100, 800, 100);
	assert_false(stage_shows(&stage, "Total"));
	stage_play(&stage, 100, 800, 100);
	stage_expect(&stage, "Total");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_at_80_columns),
		cmocka_unit_test(the_trend_has_a_step_for_each_second),
		cmocka_unit_test(the_cursor_follows_its_row_once_moved),
		cmocka_unit_test(scrolling_keeps_the_cursor_in_sight),
		cmocka_unit_test(each_column_sorts),
		cmocka_unit_test(the_filter_works_as_it_is_typed),
		cmocka_unit_test(regrouping_needs_no_new_samples),
		cmocka_unit_test(nested_rows_open_and_close),
		cmocka_unit_test(zooms_pile_up_and_esc_undoes_them),
		cmocka_unit_test(kernel_and_user_are_never_both_hidden),
		cmocka_unit_test(enter_walks_the_call_graph),
		cmocka_unit_test(tab_shows_each_event_with_its_own_figures),
		cmocka_unit_test(totals_wait_until_all_of_the_window_has_stacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
