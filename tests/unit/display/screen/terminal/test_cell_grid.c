#include <locale.h>

#include "display/screen/widgets/status_line.h"
#include "tests/unit/support/grid_text.h"
#include "tests/unit/support/unit.h"

static void expect(struct grid *grid, const char *wanted)
{
	g_autofree char *picture = grid_text(grid);

	assert_string_equal(picture, wanted);
	grid_free(grid);
}

static void expect_put(int room, const char *text, int end, const char *wanted)
{
	struct grid *grid = grid_new(8, 1);

	assert_int_equal(grid_put(grid, 0, 0, room, STYLE_PLAIN, text), end);
	expect(grid, wanted);
}

TEST(a_cut_is_marked)
{
	expect_put(4, "main", 4, "main\n");
	expect_put(3, "main", 3, "ma…\n");
	expect_put(1, "main", 1, "…\n");
	expect_put(0, "main", 0, "\n");
	expect_put(99, "past_the_edge", 8, "past_th…\n");
}

TEST(wide_characters_are_never_halved)
{
	expect_put(4, "処理", 4, "処理\n");
	expect_put(4, "処理中", 3, "処…\n");
}

TEST(text_over_half_of_a_wide_character_blanks_the_other_half)
{
	struct grid *grid = grid_new(8, 2);

	grid_put(grid, 0, 0, 8, STYLE_PLAIN, "処理中x");
	grid_put(grid, 1, 0, 8, STYLE_PLAIN, "ab");
	grid_put(grid, 0, 1, 8, STYLE_PLAIN, "処理中x");
	grid_put(grid, 3, 1, 8, STYLE_PLAIN, "茶");
	expect(grid, " ab 中x\n処 茶 x\n");
}

TEST(marks_take_no_column)
{
	expect_put(2, "e\u0301x", 2, "e\u0301x\n");
	expect_put(2, "\u0301e\u0301\u0302\u0303\u0304x", 2, "e\u0301\u0302x\n");
}

TEST(text_is_escaped)
{
	expect_put(8, "\033[2J", 7, "\\x1b[2J\n");
}

TEST(an_ascii_locale_gets_ascii)
{
	setlocale(LC_CTYPE, "C");
	expect_put(8, "é", 8, "\\xc3\\xa9\n");
	expect_put(3, "main", 3, "ma~\n");
	setlocale(LC_CTYPE, "C.UTF-8");
}

TEST(nothing_lands_outside)
{
	struct grid *grid = grid_new(4, 2);

	grid_put(grid, 0, -1, 4, STYLE_PLAIN, "up");
	grid_put(grid, 0, 2, 4, STYLE_PLAIN, "down");
	grid_put(grid, 4, 0, 4, STYLE_PLAIN, "out");
	expect(grid, "\n\n");
}

TEST(a_number_is_whole_or_absent)
{
	struct grid *grid = grid_new(4, 3);

	grid_put_right(grid, 4, 0, STYLE_PLAIN, "123");
	grid_put_right(grid, 2, 1, STYLE_PLAIN, "123");
	grid_put_right(grid, 5, 2, STYLE_PLAIN, "123");
	expect(grid, " 123\n\n\n");
}

static void expect_status_line(int width, const char *wanted)
{
	struct grid *grid = grid_new(width, 1);
	struct status_line line = {};

	status_line_add(&line, PRIORITY_MEDIUM, STYLE_PLAIN, "ktop");
	status_line_add(&line, PRIORITY_LOW, STYLE_PLAIN, "web1");
	line.at_right = true;
	status_line_add(&line, PRIORITY_HIGH, STYLE_PLAIN, "lost %d", 12);
	status_line_finish(&line, NULL, grid, 0);
	expect(grid, wanted);
}

TEST(a_status_line_drops_the_least_needed)
{
	expect_status_line(22, "ktop  web1     lost 12\n");
	expect_status_line(18, "ktop       lost 12\n");
	expect_status_line(7, "lost 12\n");
	expect_status_line(6, "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_is_marked),
		cmocka_unit_test(wide_characters_are_never_halved),
		cmocka_unit_test(text_over_half_of_a_wide_character_blanks_the_other_half),
		cmocka_unit_test(marks_take_no_column),
		cmocka_unit_test(text_is_escaped),
		cmocka_unit_test(an_ascii_locale_gets_ascii),
		cmocka_unit_test(nothing_lands_outside),
		cmocka_unit_test(a_number_is_whole_or_absent),
		cmocka_unit_test(a_status_line_drops_the_least_needed),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
