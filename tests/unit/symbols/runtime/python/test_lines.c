/*
 * The tables are what each version made of one function, and the lines are its PyCode_Addr2Line().
 */
#include "symbols/runtime/python/lines.h"

#include "tests/unit/support/unit.h"

#define TABLE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1
#define LINES(...) { __VA_ARGS__ }, G_N_ELEMENTS(((uint32_t[]){ __VA_ARGS__ }))

static const struct example {
	unsigned int minor;
	const uint8_t *table;
	size_t size;
	uint32_t lines[24];
	size_t count;
} examples[] = {
	{ 8,
	  TABLE("\x00\x01\x02\x01\x02\x7f\x00\x7f\x00\x2f\x02\x80\x00\x80\x00\xd3\x08\x7f\x00\x7f"
		"\x00\x31"),
	  LINES(2, 3, 304, 3, 3, 3, 3, 306, 306, 306, 306, 306) },
	{ 8, TABLE(""), LINES(1, 1) },
	{ 10,
	  TABLE("\x02\x01\x02\x01\x00\x7f\x00\x7f\x02\x2f\x00\x81\x00\x81\x06\xd1\x00\x7f\x00\x7f"
		"\x0e\x31"),
	  LINES(2, 3, 304, 3, 3, 3, 306, 306, 306, 306, 306, 306, 306, 0) },
	{ 10, TABLE("\x02\x80\x02\x01"), LINES(0, 2, 0) },
	{ 12,
	  TABLE("\x80\x00\xf0\x02\x70\x04\x02\x08\xdc\x02\x03\xf0\x5a\x09\x00\x04\x05\xf4\x5b\x09"
		"\x6d\x04\x03\x06\xf0\x5e\x09\x00\x07\x08\x81\x21\xf8\x80\x61\x81\x21\xfa"),
	  LINES(1, 2, 3, 3, 3, 3, 3, 304, 3, 3, 3, 3, 3, 306, 306, 306, 0, 306, 306, 306, 0, 0,
		0) },
};

static GBytes *decode(const struct example *example, size_t size)
{
	struct cursor table = { .bytes = example->table, .size = size };

	return python_lines_decode(example->minor, table, 1);
}

TEST(test_each_format_gives_the_lines_that_python_does)
{
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autoptr(GBytes) lines = decode(&examples[i], examples[i].size);

		for (size_t at = 0; at < examples[i].count; at++)
			assert_int_equal(python_lines_find(lines, 2 * at), examples[i].lines[at]);
	}
}

TEST(test_a_table_that_is_cut_gives_no_wrong_line)
{
	const struct example *example = &examples[G_N_ELEMENTS(examples) - 1];

	for (size_t size = 0; size < example->size; size++) {
		g_autoptr(GBytes) lines = decode(example, size);

		for (size_t at = 0; at < example->count; at++) {
			uint32_t line = python_lines_find(lines, 2 * at);

			assert_true(!line || line == example->lines[at]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_format_gives_the_lines_that_python_does),
		cmocka_unit_test(test_a_table_that_is_cut_gives_no_wrong_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
