/* The rows of config/output_formats.h, held against the code behind them. */
#include "display/formats/format.h"
#include "tests/unit/support/unit.h"

TEST(a_format_has_the_code_for_just_the_abilities_of_its_row)
{
	for (enum output_format id = 0; id < OUTPUT_FORMAT_COUNT; id++) {
		const struct format *format = formats[id];

		assert_int_equal(format_can(id, FORMAT_WHOLE_RUN), format->whole_run != NULL);
		assert_int_equal(format_can(id, FORMAT_WHOLE_RUN), format->print_interval == NULL);
		assert_int_equal(format->whole_run == &stack_report_ops,
				 format->print_stacks != NULL);
		assert_int_equal(format_can(id, FORMAT_PROCESSES), format->print_processes != NULL);
		assert_int_equal(format_can(id, FORMAT_ANNOTATE), format->print_annotation != NULL);
		assert_int_equal(format_can(id, FORMAT_TRACE), format->trace != NULL);
		assert_int_equal(format_can(id, FORMAT_WHY), format->print_findings != NULL);
	}
}

TEST(the_save_menu_has_no_line_twice_and_no_hole)
{
	unsigned int lines = 0;

	for (enum output_format id = 0; id < OUTPUT_FORMAT_COUNT; id++) {
		const int line = format_infos[id].menu.line;

		if (!line)
			continue;
		assert_non_null(format_infos[id].menu.description);
		assert_false(lines & 1U << (line - 1));
		lines |= 1U << (line - 1);
	}
	assert_int_equal(lines & (lines + 1), 0);
}

TEST(formats_are_listed_in_words)
{
	g_autofree char *one = format_list(FORMAT_BINARY);
	g_autofree char *two = format_list(FORMAT_ANNOTATE);
	g_autofree char *three = format_list(FORMAT_TRACE);

	assert_string_equal(one, "pprof");
	assert_string_equal(two, "text or json");
	assert_string_equal(three, "text, json or tsv");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_format_has_the_code_for_just_the_abilities_of_its_row),
		cmocka_unit_test(the_save_menu_has_no_line_twice_and_no_hole),
		cmocka_unit_test(formats_are_listed_in_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
