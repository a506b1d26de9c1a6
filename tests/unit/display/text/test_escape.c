#include <json.h>
#include <locale.h>

#include "display/text/escape.h"
#include "tests/unit/support/unit.h"

#define RIGHT_TO_LEFT_OVERRIDE "\xe2\x80\xae"

static void expect(void (*escape)(GString *, const char *), const char *name, const char *wanted)
{
	g_autoptr(GString) out = g_string_new(NULL);

	escape(out, name);
	assert_string_equal(out->str, wanted);
}

TEST(ordinary_names_stay_as_they_are)
{
	expect(escape_text, "", "");
	expect(escape_text, "std::map<int, T>::operator[]", "std::map<int, T>::operator[]");
	expect(escape_text, "App\\Kernel größe 処理", "App\\Kernel größe 処理");
}

TEST(controls_are_spelled_out)
{
	expect(escape_text, "\033[2J\r\n\t\177", "\\x1b[2J\\x0d\\x0a\\x09\\x7f");
	expect(escape_text, "\xc2\x9bm", "\\xc2\\x9bm");
	expect(escape_text, "x" RIGHT_TO_LEFT_OVERRIDE "y", "x\\xe2\\x80\\xaey");
	expect(escape_text, "\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

TEST(invalid_utf8_is_spelled_out)
{
	expect(escape_text, "\x9bm", "\\x9bm");
	expect(escape_text, "cut\xe5\x87", "cut\\xe5\\x87");
	expect(escape_text, "\xc0\x8a", "\\xc0\\x8a");
	expect(escape_text, "\xed\xa0\x80z", "\\xed\\xa0\\x80z");
}

TEST(tsv_opens_no_formula_and_no_field)
{
	expect(escape_tsv, "=1+1", "\\x3d1+1");
	expect(escape_tsv, "+x", "\\x2bx");
	expect(escape_tsv, "-sh", "\\x2dsh");
	expect(escape_tsv, "@plt", "\\x40plt");
	expect(escape_tsv, "\"x\"", "\\x22x\"");
	expect(escape_tsv, "x\ty\\n", "x\\x09y\\\\n");
	expect(escape_tsv, "", "");
}

TEST(folded_opens_no_frame)
{
	expect(escape_folded, "x;y z\n", "x\\x3by z\\x0a");
}

TEST(html_ends_no_string_and_no_script)
{
	expect(escape_html, "</script><!--", "\\u003c/script\\u003e\\u003c!--");
	expect(escape_html, "\"\\&é", "\\u0022\\u005c\\u0026é");
	expect(escape_html, "\xff\xe2\x80\xa8", "\\u005cxff\\u005cxe2\\u005cx80\\u005cxa8");
}

TEST(json_keeps_the_value)
{
	expect(escape_json, "\"\177\xc2\x9b" RIGHT_TO_LEFT_OVERRIDE "é\"",
	       "\"\\u007f\\u009b\\u202eé\"");
	expect(escape_json, "\"\xf3\xa0\x80\x81\"", "\"\\udb40\\udc01\"");
	expect(escape_json, "\"\xff\xe5\x87\"", "\"\\\\xff\\\\xe5\\\\x87\"");
}

TEST(the_screen_shows_what_the_locale_can)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	expect(escape_screen, "é", "é");
	setlocale(LC_CTYPE, "C");
	expect(escape_screen, "é", "\\xc3\\xa9");
}

static void expect_plain(const char *text)
{
	assert_true(g_utf8_validate(text, -1, NULL));
	for (; *text; text = g_utf8_next_char(text))
		assert_false(g_unichar_iscntrl(g_utf8_get_char(text)));
}

TEST(every_pair_of_bytes_comes_out_plain)
{
	g_autoptr(GString) out = g_string_new(NULL);

	for (int pair = 0x100; pair <= 0xffff; pair++) {
		const char name[] = { pair >> 8, pair & 0xff, 0 };
		struct json_object *string = json_object_new_string(name);

		escape_text(g_string_truncate(out, 0), name);
		expect_plain(out->str);

		escape_json(g_string_truncate(out, 0), json_object_to_json_string(string));
		expect_plain(out->str);
		json_object_put(string);
		string = json_tokener_parse(out->str);
		assert_non_null(string);
		if (g_utf8_validate(name, -1, NULL))
			assert_string_equal(json_object_get_string(string), name);
		json_object_put(string);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_names_stay_as_they_are),
		cmocka_unit_test(controls_are_spelled_out),
		cmocka_unit_test(invalid_utf8_is_spelled_out),
		cmocka_unit_test(tsv_opens_no_formula_and_no_field),
		cmocka_unit_test(folded_opens_no_frame),
		cmocka_unit_test(html_ends_no_string_and_no_script),
		cmocka_unit_test(json_keeps_the_value),
		cmocka_unit_test(the_screen_shows_what_the_locale_can),
		cmocka_unit_test(every_pair_of_bytes_comes_out_plain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
