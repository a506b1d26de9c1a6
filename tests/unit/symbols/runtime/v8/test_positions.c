/* V8's tables of positions, in each of their formats. */
#include "symbols/runtime/v8/positions.h"
#include "tests/unit/support/unit.h"

#define BYTES(text) g_bytes_new_static(text, sizeof(text) - 1)

static void assert_place(const GArray *places, int64_t offset, int32_t position, int32_t inlining)
{
	const struct v8_place *place = v8_place_find(places, offset);

	assert_non_null(place);
	assert_int_equal(place->position, position);
	assert_int_equal(place->inlining, inlining);
}

static GArray *decode(bool breakable, GBytes *bytes)
{
	struct v8_release release = { .has_breakable_positions = breakable };
	g_autoptr(GBytes) table = bytes;

	return v8_source_positions(&(struct v8_layout){ .release = &release }, table);
}

TEST(test_both_formats_of_positions_add_up_their_steps)
{
	GArray *tables[] = { decode(false, BYTES("\x0a\x2c\x0d\x88\x80\x80\x80\x10")),
			     decode(true, BYTES("\x17\x2c\x1a\x88\x80\x80\x80\x10")) };

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		assert_null(v8_place_find(tables[i], 3));
		assert_place(tables[i], 4, 10, V8_NONE);
		assert_place(tables[i], 9, 10, V8_NONE);
		assert_place(tables[i], 10, 12, 0);
		g_array_unref(tables[i]);
	}
}

TEST(test_a_table_that_is_cut_short_gives_no_positions)
{
	g_autoptr(GArray) places = decode(false, BYTES("\x0a\x2c\x0d\x88"));

	assert_int_equal(places->len, 0);
}

TEST(test_baseline_code_maps_to_bytecodes_of_all_widths)
{
	struct v8_layout layout = { .opcode_count = 6,
				    .bytecode_sizes = { [4] = 1, 2, [10] = 1, 3, [16] = 1, 5 } };
	g_autoptr(GBytes) bytecode = BYTES("\5a\0\5bb\1\5cccc\4");
	g_autoptr(GBytes) sizes = BYTES("\x20\4\x80\1\4\4"), too_few = BYTES("\x20\4\4");
	g_autoptr(GArray) places = v8_bytecode_offsets(&layout, sizes, bytecode);
	g_autoptr(GArray) none = v8_bytecode_offsets(&layout, too_few, bytecode);

	assert_null(v8_place_find(places, 31));
	assert_place(places, 35, 0, V8_NONE);
	assert_place(places, 36, 2, V8_NONE);
	assert_place(places, 164, 6, V8_NONE);
	assert_place(places, 168, 12, V8_NONE);
	assert_int_equal(none->len, 0);
}

TEST(test_a_call_of_maglev_has_the_position_of_its_exit)
{
	struct v8_release release = { .exit_relocation = 17, .jump_relocation = 22 };
	g_autoptr(GBytes) safepoints = BYTES("\5\0\0\0\2\0\0\0\x93\0\0\0\0\0\0\0"
					     "\x1c\1\x9e\0\0"
					     "\x45\0\0\1\1");
	g_autoptr(GBytes) relocations =
		BYTES("\x44\0\x4f\0\0\0\3\0\x4b\0\0\1\2\5\x47\2\x5b\x18\x3b");
	g_autoptr(GArray) none = g_array_new(false, false, sizeof(struct v8_place));
	struct v8_calls calls = { safepoints, true, none };
	g_autoptr(GArray) places = v8_return_positions(&(struct v8_layout){ .release = &release },
						       relocations, &calls);

	assert_int_equal(places->len, 2);
	assert_null(v8_place_find(places, 0x1b));
	assert_place(places, 0x1c, 0x102, 3);
	assert_int_equal(v8_place_find(places, 0x9d)->offset, 0x9d);
	assert_place(places, 0x9d, 0x102, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_both_formats_of_positions_add_up_their_steps),
		cmocka_unit_test(test_a_table_that_is_cut_short_gives_no_positions),
		cmocka_unit_test(test_baseline_code_maps_to_bytecodes_of_all_widths),
		cmocka_unit_test(test_a_call_of_maglev_has_the_position_of_its_exit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
