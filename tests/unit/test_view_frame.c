/* What stands around every view, and the pages that cover them. */
#include "display/text/diagnostic_advice.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/stage.h"
#include "tests/unit/support/unit.h"

static void add_gaps(struct stage *stage)
{
	static struct diagnostic gaps[] = {
		{ DIAG_NAME_LOADING, .subject = "big", .samples = 500, .share = 0.5 },
		{ DIAG_STRIPPED, .subject = "ng\033x", .samples = 30, .share = 0.03 },
		{ DIAG_THROTTLED, .subject = "", .samples = 1, .share = 0.001 },
	};

	g_ptr_array_unref(stage->ui->gaps->list);
	stage->ui->gaps->list = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
		g_ptr_array_add(stage->ui->gaps->list, &gaps[i]);
	stage_draw(stage);
}

TEST(the_frame_at_80_columns)
{
	STAGE(stage);

	stage_expect(&stage, "ktop  web1  cpu-clock 1000 Hz  fp");
	stage_expect(&stage,
		     "█     live, 1.0 s\n1 Functions  2 Call tree  3 Flame graph  4 Processes ");
	stage_expect(
		&stage,
		"\nEnter open  a annotate  / filter  [ rewind  b baseline  P save  ? help  q quit\n");
}

TEST(losses_outlast_the_rest_of_a_narrow_header)
{
	STAGE(stage);

	stage.ui->totals.lost = 7;
	stage.ui->totals.throttled = 9;
	stage_resize(&stage, 40, 10);
	stage_expect(&stage, "lost 7  skipped 9");
}

TEST(the_header_has_the_rate_and_dump_in_force)
{
	STAGE(stage);

	stage.info.frequency_now = 250;
	stage.info.dump_size = 32768;
	stage_draw(&stage);
	stage_expect(&stage, "cpu-clock 250 Hz  dwarf,32768");
}

TEST(the_help_has_every_key_and_those_of_the_view_first)
{
	STAGE(stage);

	stage_type(&stage, "2?");
	stage_expect(&stage, "Open the hot path");
	stage_press(&stage, INPUT_END);
	stage_expect(&stage, "Part");
	stage_resize(&stage, 100, 120);
	for (const struct binding *binding = key_bindings; binding->label; binding++)
		stage_expect(&stage, binding->help);
	stage_press(&stage, INPUT_ESCAPE);
	stage_expect_selected(&stage, "app");
}

TEST(the_full_name_is_a_key_away)
{
	STAGE(stage);

	playback_exec(stage.playback, APP, "scope::more::method");
	stage_play(&stage, 1, 0, 0);
	stage_resize(&stage, 56, 14);
	stage_expect_selected(&stage, "…method_2");
	stage_type(&stage, "n");
	stage_expect(&stage, "Symbol     scope::more::method_2\n");
}

TEST(notes_wrap_between_words)
{
	STAGE(stage);

	stage.info.shortfall = "only your own processes are shown; root changes that";
	stage.ui->target_ended = true;
	stage_resize(&stage, 40, 24);
	stage_expect(&stage, "The target has ended.\n"
			     "only your own processes are shown; root\nchanges that\n");
}

TEST(one_line_tells_the_largest_gap_and_i_tells_all)
{
	STAGE(stage);

	add_gaps(&stage);
	stage_expect(&stage, "\n3% of samples have no name: ng\\x1bx is stripped. Press i.\n");
	stage_resize(&stage, 30, 10);
	stage_expect(&stage, "… Press i.\n");
	stage_resize(&stage, 80, 10);
	stage_click(&stage, "Press i");
	add_gaps(&stage);
	stage_expect(&stage, "50% of samples have no name: big is still being read.");
	assert_false(stage_shows(&stage, "sampling rate"));
	stage_press(&stage, INPUT_END);
	stage_expect(&stage,
		     "<1% of samples were not taken: the kernel limited the sampling rate.");
}

TEST(every_reason_has_a_finding_and_a_cure)
{
	for (int reason = DIAG_NONE + 1; reason < DIAG_REASON_COUNT; reason++) {
		const struct diagnostic gap = { reason, .subject = "app", .share = 0.999 };
		g_autofree char *finding = advice_finding(&gap, &made_up_info);
		g_autofree char *cure = advice_cure(&gap, &made_up_info);

		assert_true(
			g_str_has_prefix(finding, reason >= DIAG_LOST_TRACKING ? "0 " : "99% of "));
		assert_true(g_str_has_suffix(cure, "."));
	}
}

/* Saving and quitting apart, any key or click at any size leaves a scene that can go home. */
TEST(no_run_of_keys_and_sizes_breaks_the_screen)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	int count = 0;
	STAGE(stage);

	while (key_bindings[count].label)
		count++;
	stage.info.shortfall = " a note  with_a_word_that_is_longer_than_a_line";
	for (int turn = 0; turn < 20000 && count; turn++) {
		int key = key_bindings[g_rand_int_range(random, 0, count)].keys[0];
		int x = g_rand_int_range(random, 0, 90), y = g_rand_int_range(random, 0, 14);

		if (stage.ui->overlay == &save_view)
			stage_press(&stage, INPUT_ESCAPE);
		else if (turn % 200 == 0)
			stage_play(&stage, x % 3, y % 3, x % 2);
		else if (turn % 7 == 0)
			stage_resize(&stage, x + 1, y + 1);
		else if (turn % 5 == 0)
			stage_mouse(&stage, INPUT_CLICK + key % 5, x, y);
		else
			stage_press(&stage, turn % 11 ? key : INPUT_ESCAPE);
	}
	stage_resize(&stage, 80, 14);
	stage_type(&stage, "\033\033\033\033\033\033\033\033\033\033\033\033l");
	assert_ptr_equal(ui_front(stage.ui), &functions_view);
	stage_expect(&stage, "live");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_at_80_columns),
		cmocka_unit_test(losses_outlast_the_rest_of_a_narrow_header),
		cmocka_unit_test(the_header_has_the_rate_and_dump_in_force),
		cmocka_unit_test(the_help_has_every_key_and_those_of_the_view_first),
		cmocka_unit_test(the_full_name_is_a_key_away),
		cmocka_unit_test(notes_wrap_between_words),
		cmocka_unit_test(one_line_tells_the_largest_gap_and_i_tells_all),
		cmocka_unit_test(every_reason_has_a_finding_and_a_cure),
		cmocka_unit_test(no_run_of_keys_and_sizes_breaks_the_screen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
