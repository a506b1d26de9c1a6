#include <curses.h>
#include <locale.h>
#include <unistd.h>

#include "display/screen/terminal/keyboard.h"
#include "tests/unit/support/unit.h"

#define EXPECT(bytes, ...) expect(bytes, (const struct input[]){ __VA_ARGS__, {} })

static void expect_on(const char *type, const char *bytes, const struct input *wanted)
{
	FILE *output = fopen("/dev/null", "we"), *input;
	struct keyboard keyboard;
	SCREEN *screen;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], bytes, strlen(bytes)), strlen(bytes));
	input = fdopen(ends[0], "re");
	screen = newterm(type, output, input);
	assert_non_null(screen);
	cbreak();
	noecho();
	meta(stdscr, true); /* a pipe has no modes that say that it carries 8 bits */
	keyboard_start(&keyboard);
	do {
		struct input got = keyboard_next(&keyboard);

		assert_int_equal(got.key, wanted->key);
		assert_int_equal(got.x, wanted->x);
		assert_int_equal(got.y, wanted->y);
	} while (wanted++->key);

	endwin();
	delscreen(screen);
	close(ends[1]);
	fclose(input);
	fclose(output);
}

/* Terminfo describes the mouse of these two differently. */
static void expect(const char *bytes, const struct input *wanted)
{
	expect_on("xterm", bytes, wanted);
	expect_on("screen", bytes, wanted);
}

#define KEY(code)             \
	{                     \
		.key = (code) \
	}
#define NOTHING KEY(INPUT_UNKNOWN)

TEST(a_click_has_no_last_column)
{
	EXPECT("\033[<0;1;1M\033[<0;1;1m\033[<0;500;300Mq", { INPUT_CLICK, 0, 0 }, NOTHING,
	       { INPUT_CLICK, 499, 299 }, KEY('q'));
}

TEST(only_a_second_click_on_the_same_cell_is_double)
{
	EXPECT("\033[<0;3;2M\033[<0;3;2m\033[<0;3;2M\033[<0;3;2M\033[<0;4;2M",
	       { INPUT_CLICK, 2, 1 }, NOTHING, { INPUT_DOUBLE_CLICK, 2, 1 }, { INPUT_CLICK, 2, 1 },
	       { INPUT_CLICK, 3, 1 });
}

TEST(a_drag_has_its_cell)
{
	EXPECT("\033[<32;4;2Ml", { INPUT_DRAG, 3, 1 }, KEY('l'));
}

TEST(the_wheel_turns_with_or_without_control)
{
	EXPECT("\033[<64;1;2M\033[<81;1;2M", { INPUT_WHEEL_UP, 0, 1 }, { INPUT_WHEEL_DOWN, 0, 1 });
}

TEST(the_bytes_of_an_old_report_are_no_keys)
{
	EXPECT("\033[M q!\033[M \xf0!", { INPUT_CLICK, 80, 0 }, { INPUT_CLICK, 207, 0 });
}

TEST(nor_are_those_of_an_unknown_or_broken_sequence)
{
	EXPECT("\033[99;1~\033[<0;0;0M\033[<0;99999999999;1Mx\033[<0;1", NOTHING, NOTHING, NOTHING,
	       KEY('x'), NOTHING);
}

TEST(escape_swallows_nothing)
{
	EXPECT("\033\033OA\033処\033\033[<64;1;1M\033[Z\033", KEY(INPUT_ESCAPE), KEY(INPUT_UP),
	       KEY(INPUT_ESCAPE), NOTHING, NOTHING, KEY(L'処'), KEY(INPUT_ESCAPE),
	       KEY(INPUT_WHEEL_UP), KEY(INPUT_BACK_TAB), KEY(INPUT_ESCAPE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_click_has_no_last_column),
		cmocka_unit_test(only_a_second_click_on_the_same_cell_is_double),
		cmocka_unit_test(a_drag_has_its_cell),
		cmocka_unit_test(the_wheel_turns_with_or_without_control),
		cmocka_unit_test(the_bytes_of_an_old_report_are_no_keys),
		cmocka_unit_test(nor_are_those_of_an_unknown_or_broken_sequence),
		cmocka_unit_test(escape_swallows_nothing),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
