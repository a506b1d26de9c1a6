/* The functions view, and the callers and callees of a row. */
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

TEST(the_table_at_80_columns)
{
	FAKE_SCREEN(screen);

	fake_screen_expect(&screen, "  Self▾  Total     CPU  Trend     Command  Object  Symbol\n"
				    " 60.0%   60.0%   60.0%         ▆  app      app     app_2\n"
				    " 30.0%   30.0%   30.0%         ▄  app      app     app_3\n"
				    " 10.0%   10.0%   10.0%         ▂  db       db      db_1\n"
				    "  0.0%   90.0%    0.0%            app      app     app_0\n");
}

TEST(the_trend_has_a_step_for_each_second)
{
	FAKE_SCREEN(screen);

	fake_screen_play(&screen, 0, 300, 100);
	fake_screen_play(&screen, 260, 300, 100);
	fake_screen_expect(&screen, "▆ ▃  app      app     app_2");
	fake_screen_expect(&screen, "▄▄▄  app      app     app_3");
	fake_screen_type(&screen, "[[");
	fake_screen_expect(&screen, "  ▆  app      app     app_2");
}

TEST(the_cursor_follows_its_row_once_moved)
{
	FAKE_SCREEN(screen);

	fake_screen_play(&screen, 200, 700, 100);
	fake_screen_expect_selected(&screen, "app_3");
	fake_screen_press(&screen, INPUT_DOWN);
	fake_screen_play(&screen, 100, 600, 300);
	fake_screen_expect_selected(&screen, "app_2");
	fake_screen_press(&screen, INPUT_HOME);
	fake_screen_play(&screen, 100, 300, 600);
	fake_screen_expect_selected(&screen, "db_1");
}

TEST(scrolling_keeps_the_cursor_in_sight)
{
	FAKE_SCREEN(screen);

	fake_screen_resize(&screen, 80, 6);
	fake_screen_press(&screen, INPUT_PAGE_DOWN);
	fake_screen_expect_selected(&screen, "db_1");
	assert_false(fake_screen_shows(&screen, "app_2"));
	fake_screen_press(&screen, INPUT_END);
	fake_screen_press(&screen, INPUT_DOWN);
	fake_screen_expect_selected(&screen, "db_0");
	fake_screen_press(&screen, INPUT_PAGE_UP);
	fake_screen_expect_selected(&screen, "app_0");
}

TEST(each_column_sorts)
{
	const char *const firsts[] = { "app_0", "app_2", "app_2", "app_2", "app_0", "app_2" };
	FAKE_SCREEN(screen);

	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++) {
		fake_screen_type(&screen, "s");
		fake_screen_expect_selected(&screen, firsts[i]);
	}
	fake_screen_type(&screen, "<");
	fake_screen_expect(&screen, "Symbol▴");
	fake_screen_click(&screen, "Total");
	fake_screen_expect_selected(&screen, "app_0");
}

TEST(the_filter_works_as_it_is_typed)
{
	FAKE_SCREEN(screen);

	playback_exec(screen.playback, DB, "GRÖSSE");
	fake_screen_play(&screen, 600, 300, 100);
	fake_screen_type(&screen, "/P_3");
	fake_screen_expect_selected(&screen, " 30.0%");
	assert_false(fake_screen_shows(&screen, "app_2"));
	fake_screen_type(&screen, "q");
	fake_screen_expect(&screen, "Nothing matches \"P_3q\"");
	assert_false(screen.ui->quit);
	fake_screen_type(&screen, "\025größé\177e\n");
	fake_screen_expect_selected(&screen, "GRÖSSE");
	fake_screen_press(&screen, INPUT_ESCAPE);
	fake_screen_expect_selected(&screen, "app_2");
}

TEST(regrouping_needs_no_new_samples)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "g");
	fake_screen_click(&screen, "pid");
	fake_screen_resize(&screen, 80, 24);
	fake_screen_click(&screen, "dso");
	fake_screen_click(&screen, "symbol");
	fake_screen_type(&screen, "g");
	fake_screen_expect(&screen, " 90.0%   90.0%   90.0%         ▆  app      8388608\n");
	fake_screen_type(&screen, "a");
	fake_screen_expect(&screen, "Press g and add symbol");
	fake_screen_type(&screen, "t");
	fake_screen_expect(&screen, "› app (pid 8388608)");
	assert_false(fake_screen_shows(&screen, "8388609"));
}

TEST(nested_rows_open_and_close)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "H");
	fake_screen_expect(&screen, " 90.0%   90.0%  + app\n 10.0%   10.0%  + db\n");
	fake_screen_type(&screen, "\n");
	fake_screen_press(&screen, INPUT_DOWN);
	fake_screen_press(&screen, INPUT_RIGHT);
	fake_screen_play(&screen, 100, 200, 700);
	fake_screen_expect(&screen, " 70.0%   70.0%  + db\n"
				    " 30.0%   30.0%  - app\n"
				    " 30.0%   30.0%    - app\n"
				    " 20.0%   20.0%        app_3\n"
				    " 10.0%   10.0%        app_2\n");
	fake_screen_expect_selected(&screen, "    - app");
	fake_screen_type(&screen, "C/db_1");
	fake_screen_expect(&screen, " 70.0%   70.0%        db_1\n");
}

TEST(zooms_pile_up_and_esc_undoes_them)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "td");
	fake_screen_expect(&screen, "› app › app");
	assert_false(fake_screen_shows(&screen, "db_1"));
	fake_screen_expect_selected(&screen, " 60.0%");
	fake_screen_type(&screen, "\033t");
	fake_screen_expect(&screen, "db_1");
}

TEST(kernel_and_user_are_never_both_hidden)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "U");
	fake_screen_expect(&screen, "The filters hide every row.");
	fake_screen_type(&screen, "K");
	fake_screen_expect(&screen, "kernel hidden");
	fake_screen_expect(&screen, "app_2");
}

TEST(enter_walks_the_call_graph)
{
	FAKE_SCREEN(screen);

	fake_screen_type(&screen, "\n");
	fake_screen_expect(&screen, " 60.0%  app  app  app_2\n"
				    " Total    Part  Object  Symbol\n"
				    " Callers\n"
				    " 60.0%  100.0%  app     app_1 ← app_0\n");
	fake_screen_type(&screen, "\n\n");
	fake_screen_expect(&screen, " Callees\n"
				    " 60.0%   66.7%  app     app_1 → app_2\n"
				    " 30.0%   33.3%  app     app_3\n");
	fake_screen_press(&screen, INPUT_DOWN);
	fake_screen_play(&screen, 100, 800, 100);
	fake_screen_expect_selected(&screen, "app_1");
	fake_screen_press(&screen, INPUT_ESCAPE);
	fake_screen_expect_selected(&screen, "app_2");
}

TEST(tab_shows_each_event_with_its_own_figures)
{
	struct record fault = { .kind = RECORD_SAMPLE,
				.pid = DB,
				.tid = DB,
				.event = 2,
				.sample = { .ip = PLAYBACK_BASE, .weight = 250, .ticks = 1 } };
	const unsigned int count = 3;
	g_autofree struct event_info *infos = g_new(struct event_info, count);
	FAKE_SCREEN(screen);

	for (unsigned int i = 0; i < count; i++) {
		infos[i] = screen.info;
		infos[i].index = i;
		screen.run.event_count = count;
		infos[i].weighs_time = !i;
	}
	infos[1].from_wildcard = true;
	infos[2].name = "page-faults";
	screen.ui->info = infos;
	playback_record(screen.playback, fault);
	playback_record(screen.playback,
			(struct record){ .kind = RECORD_LOST_SAMPLES, .event = 2, .count = 7 });
	fake_screen_play(&screen, 600, 0, 0);
	fake_screen_expect(&screen, "lost 0");
	fake_screen_expect_selected(&screen, "100.0%  100.0%   60.0%");
	fake_screen_type(&screen, "\t");
	fake_screen_expect(&screen, "page-faults 1000 Hz  Tab 3/3");
	fake_screen_expect(&screen, "lost 7");
	fake_screen_expect_selected(&screen, "100.0%  100.0%   250.0");
	assert_false(fake_screen_shows(&screen, "app"));
	fake_screen_type(&screen, "\t");
	fake_screen_expect_selected(&screen, "app_2");
}

TEST(totals_wait_until_all_of_the_window_has_stacks)
{
	FAKE_SCREEN(screen);

	screen.status.stacks_since = screen.playback->time;
	fake_screen_type(&screen, ")");
	fake_screen_play(&screen, 100, 800, 100);
	assert_false(fake_screen_shows(&screen, "Total"));
	fake_screen_play(&screen, 100, 800, 100);
	fake_screen_expect(&screen, "Total");
}

static void play_300_functions(struct fake_screen *screen)
{
	screen->playback->settings.stacks.children = false;
	fake_screen_restart(screen);
	for (uint32_t i = 100; i < 400; i++)
		playback_sample(screen->playback, APP, APP, (500 - i) * NSEC_PER_USEC,
				PLAYBACK_STACK(i));
	fake_screen_play(screen, 0, 0, 0);
	fake_screen_expect_selected(screen, "app_100");
}

TEST(every_way_leads_past_the_top_rows)
{
	FAKE_SCREEN(screen);

	play_300_functions(&screen);
	fake_screen_press(&screen, INPUT_END);
	fake_screen_expect_selected(&screen, "app_399");
	fake_screen_press(&screen, INPUT_HOME);

	play_300_functions(&screen);
	fake_screen_type(&screen, "/app_388");
	fake_screen_expect_selected(&screen, "app_388");

	play_300_functions(&screen);
	fake_screen_resize(&screen, 80, 320);
	fake_screen_expect(&screen, "app_399");
}

TEST(own_callers_come_before_other_rows_without_self)
{
	FAKE_SCREEN(screen);

	playback_exec(screen.playback, DB, "libc");
	playback_sample(screen.playback, APP, APP, NSEC_PER_MSEC / 10, PLAYBACK_STACK(9));
	fake_screen_play(&screen, 300, 0, 700);
	fake_screen_expect(&screen, "app_2\n"
				    "  0.0%   30.0%    0.0%            app      app     app_0\n"
				    "  0.0%   30.0%    0.0%            app      app     app_1\n"
				    "  0.0%   70.0%    0.0%            libc     libc    libc_0\n"
				    "  0.0%    0.0%    0.0%         ▁  app      app     app_9\n");
}

TEST(the_first_enter_waits_for_a_stack)
{
	FAKE_SCREEN(screen);

	screen.status.stacks = false;
	fake_screen_type(&screen, ")\n");
	fake_screen_expect(&screen, "Taking stacks from now on.");
	screen.status.stacks = true;
	screen.status.stacks_since = screen.playback->time;
	fake_screen_play(&screen, 0, 0, 0);
	fake_screen_expect(&screen, "Waiting for it to run again.");
	fake_screen_play(&screen, 0, 300, 0);
	fake_screen_expect(&screen, "Waiting for it to run again.");
	fake_screen_play(&screen, 600, 0, 0);
	fake_screen_expect(&screen, "app_1 ← app_0");
}

TEST(a_row_that_was_opened_before_its_name_came_gets_it)
{
	g_autoptr(GRefString) unnamed = g_ref_string_new_intern("app+0x80");
	struct row row;
	FAKE_SCREEN(screen);

	assert_true(ui_selected(screen.ui, &row));
	row.values[SORT_SYMBOL] = unnamed;
	screen.ui->names_pending = true;
	calls_view.show_row(screen.ui, &row);
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, " 60.0%  app  app  app_2\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_at_80_columns),
		cmocka_unit_test(own_callers_come_before_other_rows_without_self),
		cmocka_unit_test(the_first_enter_waits_for_a_stack),
		cmocka_unit_test(a_row_that_was_opened_before_its_name_came_gets_it),
		cmocka_unit_test(the_trend_has_a_step_for_each_second),
		cmocka_unit_test(the_cursor_follows_its_row_once_moved),
		cmocka_unit_test(scrolling_keeps_the_cursor_in_sight),
		cmocka_unit_test(every_way_leads_past_the_top_rows),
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
