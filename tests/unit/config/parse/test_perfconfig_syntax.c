#include <string.h>

#include "config/parse/perfconfig_syntax.h"
#include "tests/unit/support/unit.h"

/* Each entry as LINE:section.key=value|, or the error. */
static char *describe(const char *text, size_t length)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) entries = perfconfig_parse("f", text, length, &error);
	GString *result = g_string_new(error ? error->message : "");

	for (unsigned int i = 0; entries && i < entries->len; i++) {
		const struct perfconfig_entry *entry =
			&g_array_index(entries, struct perfconfig_entry, i);

		g_string_append_printf(result, "%u:%s.%s=%s|", entry->line, entry->section,
				       entry->key, entry->value);
	}
	return g_string_free(result, false);
}

static void assert_gives(const char *text, const char *expected)
{
	g_autofree char *result = describe(text, strlen(text));

	assert_string_equal(result, expected);
}

TEST(sections_and_keys)
{
	assert_gives("", "");
	assert_gives("[a]\n\tx = 1\n\ty = 2\n\n[b]\nx=3", "2:a.x=1|3:a.y=2|6:b.x=3|");
	assert_gives("[Call-Graph]\nDump-SIZE = Ab", "2:call-graph.dump-size=Ab|");
	assert_gives("[a \"B\\\"c\"] x_y=1", "1:a.B\"c.x_y=1|");
	assert_gives("[ a ]\nx =", "2:a.x=|");
}

TEST(comments_quotes_and_blanks)
{
	assert_gives("# x\n; y\n[a] # z\nx = 1;2\ny = 3 # \"", "4:a.x=1|5:a.y=3|");
	assert_gives("[a]\nx =  b \t c  ", "2:a.x=b c|");
	assert_gives("[a]\nx = \" b  #;\"c", "2:a.x= b  #;c|");
}

TEST(escapes)
{
	assert_gives("[a]\nx = \\n\\t\\b\\\\\\\"", "2:a.x=\n\t\b\\\"|");
	assert_gives("[a]\nx = b,\\\nc\ny = \\", "2:a.x=b,c|4:a.y=|");
}

TEST(files_from_other_systems)
{
	assert_gives("\xef\xbb\xbf[a]\r\nx = b\\\r\nc\r\ny = 2\r\n", "2:a.x=bc|4:a.y=2|");
	assert_gives("# caf\xe9\r[a]\rx = 1\r", "3:a.x=1|");
}

TEST(errors_name_the_line)
{
	assert_gives("[a]\n\nx\n", "f:3: expected '= VALUE' after 'x'");
	assert_gives("[a]\nx = \"b\ny = 1", "f:2: bad value for x: the closing quote is missing");
	assert_gives("[a]\nx = \\q",
		     "f:2: bad value for x: unknown escape; write \\\\ for a backslash");
	assert_gives("\n[a\n", "f:2: expected a section header such as [top]");
	assert_gives("[a \"b\n", "f:1: expected a section header such as [top]");
	assert_gives("[]", "f:1: expected a section header such as [top]");
	assert_gives("= 1", "f:1: expected [section], key = value or a # comment");
	assert_gives("\xe2\x80\x8bx = 1", "f:1: stray byte 0xe2; retype the start of the line");
}

TEST(utf16_is_named)
{
	g_autofree char *marked = describe("\xff\xfe[\0a\0]\0", 8);
	g_autofree char *bare = describe("[\0a\0]\0", 6);

	assert_non_null(strstr(marked, "UTF-16"));
	assert_non_null(strstr(bare, "UTF-16"));
}

TEST(a_file_cut_anywhere_gives_entries_or_an_error)
{
	static const char text[] = "\xef\xbb\xbf[a \"b\\\\\"] # c\r\n x = \"d\\t\" \\\r\n e ; f\n";

	for (size_t length = 0; length < sizeof(text); length++) {
		g_autoptr(GError) error = NULL;
		g_autofree char *cut = g_memdup2(text, MAX(length, 1));
		g_autoptr(GArray) entries = perfconfig_parse("f", cut, length, &error);

		assert_true(!entries != !error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_and_keys),
		cmocka_unit_test(comments_quotes_and_blanks),
		cmocka_unit_test(escapes),
		cmocka_unit_test(files_from_other_systems),
		cmocka_unit_test(errors_name_the_line),
		cmocka_unit_test(utf16_is_named),
		cmocka_unit_test(a_file_cut_anywhere_gives_entries_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
