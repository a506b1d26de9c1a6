/* What stands around every view, and the pages that cover them. */
#include "display/text/diagnostic_advice.h"
#include "tests/unit/support/fake_results.h"
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

static void add_gaps(struct fake_screen *screen)
{
	static struct diagnostic gaps[] = {
		{ DIAG_NAME_LOADING, .subject = "big", .samples = 500, .share = 0.5 },
		{ DIAG_STRIPPED, .subject = "ng\033x", .samples = 30, .share = 0.03 },
		{ DIAG_THROTTLED, .subject = "", .samples = 1, .share = 0.001 },
	};

	g_ptr_array_unref(screen->ui->gaps->list);
	screen->ui->gaps->list = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
		g_ptr_array_add(screen->ui->gaps->list, &gaps[i]);
	fake_screen_draw(screen);
}

TEST(the_frame_at_80_columns)
{
	FAKE_SCREEN(screen);

	fake_screen_expect(&screen, "ktop  web1  cpu-clock 1000 Hz  fp");
	fake_screen_expect(
		&screen,
		"█     live, 1.0 s\n1 Functions  2 Call tree  3 Flame graph  4 Processes ");
	fake_screen_expect(
		&screen,
		"\nEnter open  a annotate  o off-CPU  / filter  [ rewind  ? help  q quit\n");
}

TEST(an_input_is_partial_until_its_oldest_file_is_read)
{
	FAKE_SCREEN(screen);

	screen.playback->settings.input = "folder";
	screen.playback->history->newest_first = screen.run.resolved = true;
	screen.status.percent_read = 40;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "reading, 40%");
	fake_screen_expect(&screen, "Partial: older files are still being read.");

	screen.ui->target_ended = true;
	fake_screen_draw(&screen);
	assert_false(fake_screen_shows(&screen, "Partial"));
	screen.playback->settings.input = NULL;
}

TEST(losses_outlast_the_rest_of_a_narrow_header)
{
	FAKE_SCREEN(screen);

	screen.ui->totals.lost = 7;
	screen.ui->totals.throttled = 9;
	fake_screen_resize(&screen, 40, 10);
	fake_screen_expect(&screen, "lost 7  skipped 9");
}

TEST(the_header_has_the_rate_and_dump_in_force)
{
	FAKE_SCREEN(screen);

	screen.status.frequency_now = 250;
	screen.status.dump_size = 32768;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "cpu-clock 250 Hz  dwarf,32768");
}

static void add_bindings(GPtrArray *all, const struct binding *binding)
{
	for (; binding->label; binding++)
		g_ptr_array_add(all, (void *)binding);
}

static GPtrArray *all_bindings(void)
{
	GPtrArray *all = g_ptr_array_new();

	add_bindings(all, common_keys);
	for (size_t i = 0; ui_tabs[i]; i++)
		add_bindings(all, ui_tabs[i]->keys);
	add_bindings(all, annotate_view.keys);
	return all;
}

TEST(the_tabs_keep_their_names_at_80x24)
{
	FAKE_SCREEN(screen);

	fake_screen_resize(&screen, 80, 24);
	fake_screen_type(&screen, "tdKf/app\n\n");
	for (size_t i = 0; ui_tabs[i]; i++)
		fake_screen_expect(&screen, ui_tabs[i]->title);
	fake_screen_expect(&screen, "Callers and callees\n› app › app  kernel hidden");
	fake_screen_expect(&screen, "up to ");
}

TEST(the_timeline_has_times)
{
	FAKE_SCREEN(screen);

	fake_screen_resize(&screen, 80, 24);
	for (int second = 2; second < 41; second++)
		fake_screen_play(&screen, second == 29 ? 1000 : 0, 0, 0);
	fake_screen_expect(&screen, "10:00:01╵            ╵10:00:15      ╵10:00:30\n");
	assert_ptr_equal(fake_screen_find(&screen, "█▁▁▁▁▁▁▁▁▁▁▁ ") + screen.grid->width,
			 fake_screen_find(&screen, "╵10:00:30"));
}

TEST(the_help_has_every_key_and_those_of_the_view_first)
{
	g_autoptr(GPtrArray) bindings = all_bindings();
	FAKE_SCREEN(screen);

	fake_screen_resize(&screen, 80, 24);
	fake_screen_type(&screen, "2?");
	fake_screen_expect(&screen, "Filter as you type");
	fake_screen_expect(&screen, "Rewind the window");
	fake_screen_expect(&screen, "busiest moment");
	fake_screen_expect(&screen, "Open the hot path");
	fake_screen_press(&screen, INPUT_END);
	fake_screen_expect(&screen, "Part");
	fake_screen_resize(&screen, 200, 70);
	for (size_t i = 0; i < bindings->len; i++)
		fake_screen_expect(&screen, ((const struct binding *)bindings->pdata[i])->help);
	fake_screen_press(&screen, INPUT_ESCAPE);
	fake_screen_expect_selected(&screen, "app");
}

TEST(the_full_name_is_a_key_away)
{
	FAKE_SCREEN(screen);

	playback_exec(screen.playback, APP, "scope::more::method");
	fake_screen_play(&screen, 1, 0, 0);
	fake_screen_resize(&screen, 56, 14);
	fake_screen_expect_selected(&screen, "…method_2");
	fake_screen_type(&screen, "n");
	fake_screen_expect(&screen, "Symbol     scope::more::method_2\n");
}

TEST(notes_wrap_between_words)
{
	FAKE_SCREEN(screen);

	screen.status.shortfall = "only your own processes are shown; root changes that";
	screen.ui->target_ended = true;
	fake_screen_resize(&screen, 40, 24);
	fake_screen_expect(&screen, "The target has ended.\n"
				    "only your own processes are shown; root\nchanges that\n");
}

TEST(one_line_tells_the_largest_problem_and_i_tells_all)
{
	FAKE_SCREEN(screen);

	add_gaps(&screen);
	fake_screen_expect(&screen,
			   "\n3% of samples have no name: ng\\x1bx is stripped. Press i.\n");
	fake_screen_resize(&screen, 30, 10);
	fake_screen_expect(&screen, "… Press i.\n");
	fake_screen_resize(&screen, 80, 10);
	fake_screen_click(&screen, "Press i");
	add_gaps(&screen);
	fake_screen_expect(&screen, "50% of samples have no name: big is still being read.");
	assert_false(fake_screen_shows(&screen, "sampling rate"));
	fake_screen_press(&screen, INPUT_END);
	fake_screen_expect(&screen,
			   "<1% of samples were not taken: the kernel limited the sampling rate.");
}

static void add_problem(struct fake_screen *screen, enum diagnostic_reason reason,
			const char *subject, double share)
{
	struct diagnostic *problem = g_new0(struct diagnostic, 1);

	*problem = (struct diagnostic){ reason, .subject = g_ref_string_new_intern(subject),
					.samples = 100, .share = share };
	g_ptr_array_add(screen->ui->gaps->list, problem);
	fake_screen_draw(screen);
}

TEST(the_warning_line_is_about_the_view_in_front)
{
	FAKE_SCREEN(screen);

	add_problem(&screen, DIAG_BAD_CFI, "app", 0.03);
	assert_false(fake_screen_shows(&screen, "Press i."));
	fake_screen_press(&screen, '2');
	add_problem(&screen, DIAG_BAD_CFI, "app", 0.03);
	fake_screen_expect(&screen, "3% of stacks are broken");
	fake_screen_press(&screen, '4');
	add_problem(&screen, DIAG_STRIPPED, "app", 0.5);
	assert_false(fake_screen_shows(&screen, "Press i."));
	add_problem(&screen, DIAG_LOST, "", 0.02);
	fake_screen_expect(&screen, "2% of samples are lost");
}

TEST(i_gives_each_cure_once)
{
	FAKE_SCREEN(screen);

	fake_screen_press(&screen, 'i');
	add_problem(&screen, DIAG_STRIPPED, "one", 0.3);
	add_problem(&screen, DIAG_BAD_CFI, "two", 0.2);
	add_problem(&screen, DIAG_STRIPPED, "three", 0.1);
	fake_screen_expect(&screen, " 30% of samples have no name: one is stripped.\n"
				    " 10% of samples have no name: three is stripped.\n"
				    "     Install the debug symbols");
	assert_false(fake_screen_shows(&screen, "one is stripped.\n     Install"));
}

TEST(only_c_gets_advice_on_c_flags)
{
	for (int reason = DIAG_NONE + 1; reason < DIAG_REASON_COUNT; reason++) {
		for (int toolchain = TOOLCHAIN_GO; toolchain <= TOOLCHAIN_OTHER; toolchain++) {
			const struct diagnostic gap = { reason, .subject = "app",
							.toolchain = toolchain };
			g_autofree char *cure = advice_cure(&gap, &fake_info, NULL);

			assert_false(g_regex_match_simple(" -f[a-z]{2}|with -g\\b.$", cure, 0, 0));
		}
	}
}

TEST(every_reason_has_a_finding_and_a_cure)
{
	for (int reason = DIAG_NONE + 1; reason < DIAG_REASON_COUNT; reason++) {
		const struct diagnostic gap = { reason, .subject = "app", .share = 0.999 };
		g_autofree char *finding = advice_finding(&gap, &fake_info);
		g_autofree char *cure = advice_cure(&gap, &fake_info, NULL);

		assert_true(
			g_str_has_prefix(finding, reason >= DIAG_LOST_TRACKING ? "0 " : "99% of "));
		assert_true(g_str_has_suffix(cure, "."));
	}
}

/* Saving and quitting apart, any key or click at any size leaves a screen that can go home. */
TEST(no_run_of_keys_and_sizes_breaks_the_screen)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	g_autoptr(GPtrArray) bindings = all_bindings();
	FAKE_SCREEN(screen);

	screen.status.shortfall = " a note  with_a_word_that_is_longer_than_a_line";
	for (int turn = 0; turn < 20000; turn++) {
		const struct binding *binding =
			bindings->pdata[g_rand_int_range(random, 0, (int)bindings->len)];
		int key = binding->keys[0];
		int x = g_rand_int_range(random, 0, 90), y = g_rand_int_range(random, 0, 14);

		if (screen.ui->overlay == &save_view)
			fake_screen_press(&screen, INPUT_ESCAPE);
		else if (turn % 200 == 0)
			fake_screen_play(&screen, x % 3, y % 3, x % 2);
		else if (turn % 7 == 0)
			fake_screen_resize(&screen, x + 1, y + 1);
		else if (turn % 5 == 0)
			fake_screen_mouse(&screen, INPUT_CLICK + key % 5, x, y);
		else
			fake_screen_press(&screen, turn % 11 ? key : INPUT_ESCAPE);
	}
	fake_screen_resize(&screen, 80, 14);
	fake_screen_type(&screen, "\033\033\033\033\033\033\033\033\033\033\033\033l");
	assert_ptr_equal(ui_front(screen.ui), &functions_view);
	fake_screen_expect(&screen, "live");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_at_80_columns),
		cmocka_unit_test(the_tabs_keep_their_names_at_80x24),
		cmocka_unit_test(the_timeline_has_times),
		cmocka_unit_test(an_input_is_partial_until_its_oldest_file_is_read),
		cmocka_unit_test(losses_outlast_the_rest_of_a_narrow_header),
		cmocka_unit_test(the_header_has_the_rate_and_dump_in_force),
		cmocka_unit_test(the_help_has_every_key_and_those_of_the_view_first),
		cmocka_unit_test(the_full_name_is_a_key_away),
		cmocka_unit_test(notes_wrap_between_words),
		cmocka_unit_test(one_line_tells_the_largest_problem_and_i_tells_all),
		cmocka_unit_test(the_warning_line_is_about_the_view_in_front),
		cmocka_unit_test(i_gives_each_cure_once),
		cmocka_unit_test(only_c_gets_advice_on_c_flags),
		cmocka_unit_test(every_reason_has_a_finding_and_a_cure),
		cmocka_unit_test(no_run_of_keys_and_sizes_breaks_the_screen),
	};

	g_setenv("TZ", "UTC", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
