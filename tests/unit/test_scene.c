#include <locale.h>
#include <string.h>

#include "display/advice.h"
#include "display/screen/keys.h"
#include "support/made_up.h"
#include "support/picture.h"
#include "support/unit.h"

#define ROWS 4

/* This history and its queries are linked in place of the real ones. */
struct history {
	struct row rows[ROWS];
	struct query asked;
	struct row subject;
	struct gap gaps[ROWS];
};

struct gaps *gaps_new(void)
{
	return g_memdup2(&(struct gaps){ .list = g_ptr_array_new() }, sizeof(struct gaps));
}

void gaps_free(struct gaps *gaps)
{
	g_ptr_array_unref(gaps->list);
	g_free(gaps);
}

void gaps_add(struct gaps *gaps, struct history *history, const struct query *query G_GNUC_UNUSED,
	      const struct session_info *info G_GNUC_UNUSED)
{
	for (int i = 0; i < ROWS && history->gaps[i].reason; i++)
		g_ptr_array_add(gaps->list, &history->gaps[i]);
}

struct timeline *timeline_new(const struct history *history G_GNUC_UNUSED)
{
	struct timeline *timeline = g_new0(struct timeline, 1);

	*timeline = (struct timeline){ .to = 10 * NSEC_PER_SEC, .busiest = 4 * NSEC_PER_SEC };
	timeline->moments = g_array_new(false, false, sizeof(struct moment));
	for (uint64_t end = NSEC_PER_SEC; end <= timeline->to; end += NSEC_PER_SEC) {
		struct moment moment = { end, end == timeline->busiest ? 5000 : 0 };

		g_array_append_val(timeline->moments, moment);
	}
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	g_array_unref(timeline->moments);
	g_free(timeline);
}

struct table *query_table(struct history *history, const struct query *query)
{
	struct table table = { made_up_totals, g_memdup2(history->rows, sizeof(history->rows)),
			       ROWS };

	history->asked = *query;
	return g_memdup2(&table, sizeof(table));
}

void table_free(struct table *table)
{
	g_free(table->rows);
	g_free(table);
}

void query_trees(struct history *history, const struct query *query G_GNUC_UNUSED,
		 enum tree_direction direction, const struct row *rows, size_t count G_GNUC_UNUSED,
		 struct tree **trees)
{
	const bool up = direction == TREE_CALLERS;

	history->subject = *rows;
	*trees = g_new0(struct tree, 1);
	made_up_branch(*trees, 600, up ? "lookup serve main" : "");
	made_up_branch(*trees, 100, up ? "expire main" : "hash mix");
}

void tree_free(struct tree *root)
{
	made_up_prune(root);
	g_free(root);
}

struct stage {
	struct settings settings;
	struct session_info info;
	struct history history;
	struct scene *scene;
	struct grid *grid;
	char *picture;
};

static void draw(struct stage *stage)
{
	if (stage->scene->must_ask)
		scene_ask(stage->scene, &stage->history);
	scene_draw(stage->scene, stage->grid);
	g_free(stage->picture);
	stage->picture = picture_of(stage->grid);
}

static void resize(struct stage *stage, int width, int height)
{
	g_clear_pointer(&stage->grid, grid_free);
	stage->grid = grid_new(width, height);
	draw(stage);
}

static void stage_open(struct stage *stage)
{
	*stage = (struct stage){ made_up_settings(), .info = made_up_info };
	stage->settings.stacks.enabled = true;
	stage->history.rows[0] = made_up_row("server", "app", "find", 600, 700);
	stage->history.rows[1] = made_up_row("server", "[kernel]", "copy", 300, 300);
	stage->history.rows[2] = made_up_row("Backup", "libz.so", "GRÖSSE", 100, 100);
	stage->history.rows[3] = made_up_row("server", "app", "main", 0, 900);
	stage->scene = scene_new(&stage->settings, &stage->info);
	scene_follow(stage->scene, &stage->history, 10 * NSEC_PER_SEC);
	resize(stage, 80, 10);
}

static void stage_close(struct stage *stage)
{
	scene_free(stage->scene);
	grid_free(stage->grid);
	g_free(stage->picture);
}

#define STAGE(name)                                              \
	struct stage name __attribute__((cleanup(stage_close))); \
	stage_open(&(name))

static void press(struct stage *stage, int key)
{
	keys_press(stage->scene, key);
	draw(stage);
}

static void type(struct stage *stage, const char *text)
{
	for (; *text; text = g_utf8_next_char(text))
		press(stage, g_utf8_get_char(text));
}

static bool shows(const struct stage *stage, const char *text)
{
	return strstr(stage->picture, text);
}

static void expect_selected(const struct stage *stage, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(stage->picture, "\n", 0);

	for (int y = 0; y < stage->grid->height; y++) {
		if (grid_row(stage->grid, y)->style == STYLE_SELECTED && strstr(lines[y], text))
			return;
	}
	fail_msg("%s is not selected in\n%s", text, stage->picture);
}

static void swap_rows(struct stage *stage, int a, int b)
{
	struct row row = stage->history.rows[a];

	stage->history.rows[a] = stage->history.rows[b];
	stage->history.rows[b] = row;
	stage->scene->must_ask = true;
	draw(stage);
}

TEST(the_table_at_80_columns)
{
	STAGE(stage);

	assert_string_equal(
		stage.picture,
		"ktop  web1  cpu-clock 1000 Hz  dwarf       busy 61% of 8 CPUs  lost 0  ktop 0.4%\n"
		"Functions                       1000 samples  stacks 99.4% complete  live, 1.0 s\n"
		"  Self▾  Total     CPU  Command  Object    Symbol\n"
		" 60.0%   70.0%   60.0%  server   app       find\n"
		" 30.0%   30.0%   30.0%  server   [kernel]  copy\n"
		" 10.0%   10.0%   10.0%  Backup   libz.so   GRÖSSE\n"
		"  0.0%   90.0%    0.0%  server   app       main\n"
		"\n\n"
		"2 tree  3 flame  Enter open  / filter  [ rewind  b baseline  ? help  q quit\n");
}

TEST(losses_outlast_the_rest_of_a_narrow_header)
{
	STAGE(stage);

	stage.scene->table->totals.lost = 7;
	stage.scene->table->totals.throttled = 9;
	resize(&stage, 40, 10);
	assert_true(shows(&stage, "lost 7  throttled 9"));
}

TEST(the_cursor_follows_its_row_once_moved)
{
	STAGE(stage);

	swap_rows(&stage, 0, 1);
	expect_selected(&stage, "copy");
	press(&stage, INPUT_DOWN);
	swap_rows(&stage, 1, 3);
	expect_selected(&stage, "find");
	press(&stage, INPUT_HOME);
	swap_rows(&stage, 0, 2);
	expect_selected(&stage, "GRÖSSE");
}

TEST(scrolling_keeps_the_cursor_in_sight)
{
	STAGE(stage);

	resize(&stage, 80, 6);
	press(&stage, INPUT_PAGE_DOWN);
	expect_selected(&stage, "GRÖSSE");
	assert_false(shows(&stage, "find"));
	press(&stage, INPUT_END);
	press(&stage, INPUT_DOWN);
	expect_selected(&stage, "main");
	press(&stage, INPUT_PAGE_UP);
	expect_selected(&stage, "copy");
}

TEST(each_column_sorts)
{
	const char *const firsts[] = { "main", "find", "GRÖSSE", "copy", "copy", "find" };
	STAGE(stage);

	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++) {
		type(&stage, "s");
		expect_selected(&stage, firsts[i]);
	}
	type(&stage, "<");
	assert_true(shows(&stage, "Symbol▴"));
}

TEST(the_filter_works_as_it_is_typed)
{
	STAGE(stage);

	type(&stage, "/KERN");
	expect_selected(&stage, " 30.0%");
	assert_false(shows(&stage, "find"));
	type(&stage, "q");
	assert_true(shows(&stage, "Nothing matches \"KERNq\""));
	assert_false(stage.scene->quit);
	type(&stage, "\025größé\177e\n");
	expect_selected(&stage, "GRÖSSE");
	press(&stage, INPUT_ESCAPE);
	expect_selected(&stage, "find");
}

TEST(freezing_holds_the_window)
{
	STAGE(stage);

	type(&stage, "f");
	scene_follow(stage.scene, &stage.history, 99 * NSEC_PER_SEC);
	scene_ask(stage.scene, &stage.history);
	assert_int_equal(stage.history.asked.from, 5 * NSEC_PER_SEC);
	assert_int_equal(stage.history.asked.to, 10 * NSEC_PER_SEC);
	assert_true(shows(&stage, "frozen"));
	type(&stage, " ");
	assert_int_equal(stage.history.asked.from, 94 * NSEC_PER_SEC);
}

static void expect_window(struct stage *stage, const char *keys, uint64_t from, uint64_t to)
{
	type(stage, keys);
	assert_int_equal(stage->history.asked.from, from * NSEC_PER_SEC);
	assert_int_equal(stage->history.asked.to, to * NSEC_PER_SEC);
}

TEST(the_window_moves_within_the_history)
{
	STAGE(stage);

	resize(&stage, 80, 24);
	assert_true(shows(&stage, "▁▁▁█▁▁▁▁▁▁"));
	expect_window(&stage, "[[", 3, 8);
	expect_window(&stage, "(", 6, 8);
	expect_window(&stage, "{", 0, 1);
	expect_window(&stage, "!", 2, 4);
	assert_true(shows(&stage, "frozen"));
	expect_window(&stage, "}))", 0, 10);
	assert_true(shows(&stage, "live"));
	expect_window(&stage, "[zl", 9, 10);
}

TEST(kernel_and_user_are_never_both_hidden)
{
	STAGE(stage);

	type(&stage, "K");
	assert_true(stage.history.asked.filter.hide_kernel && shows(&stage, "kernel hidden"));
	type(&stage, "U");
	assert_true(stage.history.asked.filter.hide_user);
	assert_false(stage.history.asked.filter.hide_kernel);
}

TEST(enter_walks_the_call_graph)
{
	STAGE(stage);

	resize(&stage, 80, 13);
	type(&stage, "\n");
	assert_true(shows(&stage, " 70.0%  server  app  find\n"
				  " Total    Part  Object  Symbol\n"
				  " Callers\n"
				  " 60.0%   85.7%  app     lookup ← serve ← main\n"
				  " 10.0%   14.3%  app     expire ← main\n"
				  "\n"
				  " Callees\n"
				  " 10.0%   14.3%  app     hash → mix\n"
				  " 60.0%   85.7%          (its own code)\n"));
	expect_selected(&stage, "lookup");
	press(&stage, INPUT_DOWN);
	press(&stage, INPUT_DOWN);
	swap_rows(&stage, 0, 1);
	expect_selected(&stage, "hash");
	type(&stage, "\n");
	assert_string_equal(stage.history.subject.values[SORT_SYMBOL], "hash");
	assert_string_equal(stage.history.subject.values[SORT_COMM], "server");
	press(&stage, INPUT_ESCAPE);
	expect_selected(&stage, "find");
}

TEST(enter_without_stacks_names_the_flag)
{
	STAGE(stage);

	stage.settings.stacks.enabled = false;
	type(&stage, "\n");
	assert_true(shows(&stage, "start ktop with -g"));
}

TEST(the_help_has_every_key)
{
	STAGE(stage);

	type(&stage, "?");
	press(&stage, INPUT_END);
	assert_true(shows(&stage, "Part"));
	resize(&stage, 80, 60);
	for (const struct binding *binding = key_bindings; binding->label; binding++)
		assert_true(shows(&stage, binding->help));
	press(&stage, INPUT_ESCAPE);
	expect_selected(&stage, "find");
}

TEST(notes_wrap_between_words)
{
	STAGE(stage);

	stage.info.shortfall = "only your own processes are shown; root changes that";
	stage.scene->target_ended = true;
	resize(&stage, 40, 24);
	assert_true(shows(&stage, "The target has ended.\n"
				  "only your own processes are shown; root\nchanges that\n"));
}

static void add_gaps(struct stage *stage)
{
	struct gap *gaps = stage->history.gaps;

	gaps[0] = (struct gap){ GAP_NAME_LOADING, .subject = "big", .samples = 500, .share = 0.5 };
	gaps[1] = (struct gap){ GAP_STRIPPED, .subject = "ng\033x", .samples = 30, .share = 0.03 };
	gaps[2] = (struct gap){ GAP_THROTTLED, .subject = "", .samples = 1, .share = 0.001 };
	stage->scene->must_ask = true;
	draw(stage);
}

TEST(one_line_tells_the_largest_gap_and_i_tells_all)
{
	STAGE(stage);

	add_gaps(&stage);
	assert_true(
		shows(&stage, "\n3% of samples have no name: ng\\x1bx is stripped. Press i.\n"));
	resize(&stage, 30, 10);
	assert_true(shows(&stage, "… Press i.\n"));
	resize(&stage, 80, 10);
	type(&stage, "i");
	assert_true(shows(&stage, "50% of samples have no name: big is still being read."));
	assert_false(shows(&stage, "throttled sampling"));
	press(&stage, INPUT_END);
	assert_true(shows(&stage, "<1% of samples were not taken: the kernel throttled sampling."));
}

TEST(every_reason_has_a_finding_and_a_cure)
{
	for (int reason = GAP_NONE + 1; reason < GAP_REASON_COUNT; reason++) {
		const struct gap gap = { reason, .subject = "app", .share = 0.999 };
		g_autofree char *finding = advice_finding(&gap, &made_up_info);
		g_autofree char *cure = advice_cure(&gap, &made_up_info);

		assert_true(g_str_has_prefix(finding, reason == GAP_LOST_TRACKING ? "0 records"
										  : "99% of s"));
		assert_true(g_str_has_suffix(cure, "."));
	}
}

TEST(the_header_has_the_rate_and_dump_in_force)
{
	STAGE(stage);

	stage.info.frequency_now = 250;
	stage.info.dump_size = 32768;
	draw(&stage);
	assert_true(shows(&stage, "cpu-clock 250 Hz  dwarf,32768"));
}

TEST(every_view_survives_every_small_size)
{
	const char *const ways[] = { "", "\n", "?", "i", "/e", "/zz\n" };
	STAGE(stage);

	add_gaps(&stage);
	stage.info.shortfall = " a note  with_a_word_that_is_longer_than_a_line";
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		type(&stage, ways[i]);
		for (int size = 0; size < 45 * 12; size++) {
			resize(&stage, 1 + size % 45, 1 + size / 45);
			press(&stage, size % 2 ? INPUT_PAGE_DOWN : INPUT_UP);
		}
		press(&stage, INPUT_ESCAPE);
		assert_true(shows(&stage, "Functions") && shows(&stage, "find"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_at_80_columns),
		cmocka_unit_test(losses_outlast_the_rest_of_a_narrow_header),
		cmocka_unit_test(the_cursor_follows_its_row_once_moved),
		cmocka_unit_test(scrolling_keeps_the_cursor_in_sight),
		cmocka_unit_test(each_column_sorts),
		cmocka_unit_test(the_filter_works_as_it_is_typed),
		cmocka_unit_test(freezing_holds_the_window),
		cmocka_unit_test(the_window_moves_within_the_history),
		cmocka_unit_test(kernel_and_user_are_never_both_hidden),
		cmocka_unit_test(enter_walks_the_call_graph),
		cmocka_unit_test(enter_without_stacks_names_the_flag),
		cmocka_unit_test(the_help_has_every_key),
		cmocka_unit_test(notes_wrap_between_words),
		cmocka_unit_test(one_line_tells_the_largest_gap_and_i_tells_all),
		cmocka_unit_test(every_reason_has_a_finding_and_a_cure),
		cmocka_unit_test(the_header_has_the_rate_and_dump_in_force),
		cmocka_unit_test(every_view_survives_every_small_size),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
