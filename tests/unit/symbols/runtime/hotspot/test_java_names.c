#include "symbols/runtime/hotspot/names.h"
#include "symbols/runtime/hotspot/numbers.h"
#include "tests/unit/support/unit.h"

TEST(a_generated_class_has_the_same_name_in_every_run)
{
	static const char *const cases[][2] = {
		{ "java/util/Map$Entry", "java.util.Map$Entry.run" },
		{ "a/B$$Lambda$14", "a.B$$Lambda.run" },
		{ "a/B$$Lambda$14+0x00007f2c98000a08", "a.B$$Lambda.run" },
		{ "a/B$$Lambda+0x800000028", "a.B$$Lambda.run" },
		{ "a/LambdaForm$MH+0x0000000800c01234", "a.LambdaForm$MH.run" },
		{ "a/B$$Lambda$1x", "a.B$$Lambda$1x.run" },
		{ "a/B+0xyz", "a.B+0xyz.run" },
		{ "B$1", "B$1.run" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) name = g_string_new(NULL);

		java_append_method(name, cases[i][0], "run");
		assert_string_equal(name->str, cases[i][1]);
	}
}

TEST(parameters_are_written_as_in_source_even_if_damaged)
{
	static const char *const cases[][3] = {
		{ "()V", "()", "()" },
		{ "(BCDFIJSZ)I", "(byte, char, double, float, int, long, short, boolean)" },
		{ "([[La/b/C;I)La/D;", "(C[][], int)", "(a.b.C[][], int)" },
		{ "(La/C", "(C)", "(a.C)" },
		{ "([", "(?[])" },
		{ "(\xc9", "(?)" },
		{ "", "()" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		for (int qualified = 0; qualified < 2; qualified++) {
			g_autoptr(GString) text = g_string_new(NULL);

			java_append_parameters(text, cases[i][0], qualified);
			assert_string_equal(text->str, cases[i][1 + qualified] ?: cases[i][1]);
		}
	}
}

TEST(only_whole_pairs_of_surrogates_are_converted)
{
	char text[] = "a\xed\xa0\xb5\xed\xb0\x80z\xed\xa0\xb5";

	java_text_to_utf8(text);
	assert_string_equal(text, "a\xf0\x9d\x90\x80z\xed\xa0\xb5");
}

TEST(numbers_are_coded_without_zero_bytes_from_20_on)
{
	static const struct {
		unsigned int version;
		uint8_t size, bytes[5];
		uint32_t value;
	} cases[] = {
		{ 17, 1, { 0 }, 0 },	    { 17, 1, { 191 }, 191 },
		{ 17, 2, { 192, 1 }, 256 }, { 17, 5, { 255, 252, 252, 252, 252 }, UINT32_MAX },
		{ 20, 1, { 1 }, 0 },	    { 20, 1, { 191 }, 190 },
		{ 20, 2, { 192, 1 }, 191 }, { 20, 2, { 193, 2 }, 256 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct cursor whole = { .bytes = cases[i].bytes, .size = cases[i].size };
		struct cursor cut = { .bytes = cases[i].bytes, .size = cases[i].size - 1 };

		assert_int_equal(hotspot_unsigned(&whole, cases[i].version), cases[i].value);
		assert_true(whole.at == whole.size && !whole.failed);
		hotspot_unsigned(&cut, cases[i].version);
		assert_true(cut.failed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_generated_class_has_the_same_name_in_every_run),
		cmocka_unit_test(parameters_are_written_as_in_source_even_if_damaged),
		cmocka_unit_test(only_whole_pairs_of_surrogates_are_converted),
		cmocka_unit_test(numbers_are_coded_without_zero_bytes_from_20_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
