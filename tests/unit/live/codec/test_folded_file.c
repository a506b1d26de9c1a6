/* A folded file is read piece by piece, and gives what the same text gives from memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "live/codec/parsed_profile.h"
#include "tests/unit/support/unit.h"

#define SKIPPED "not a part of it\n"
#define HEAD_SIZE 8

/* As from a standard input that another program has begun to read. */
static struct parsed_profile *read_as_file(const GString *text, GError **error)
{
	g_autoptr(GByteArray) head = g_byte_array_new();
	const int fd = memfd_create("folded", MFD_CLOEXEC);
	struct parsed_profile *profile;

	assert_int_equal(write(fd, SKIPPED, strlen(SKIPPED)), strlen(SKIPPED));
	assert_int_equal(write(fd, text->str, text->len), text->len);
	lseek(fd, strlen(SKIPPED) + HEAD_SIZE, SEEK_SET);
	profile =
		profile_read(fd, g_byte_array_append(head, (uint8_t *)text->str, HEAD_SIZE), error);
	close(fd);
	return profile;
}

/* One line is longer than a piece, one is bad, and the last has no end. */
static GString *make_text(const char *line_end)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	GString *text = g_string_new(NULL);

	for (int line = 1; line <= 3000; line++) {
		g_string_append(text, "app");
		for (int depth = line == 7 ? 30000 : line % 70; depth--;)
			g_string_append_printf(text, ";f%d", g_rand_int_range(random, 0, 1 << 14));
		g_string_append_printf(text, line == 2900 ? "-%d%s" : " %d%s", line, line_end);
	}
	return g_string_append(text, "app;last 1");
}

TEST(pieces_change_nothing)
{
	static const char *const line_ends[] = { "\n", "\r\n", "\r" };

	for (size_t i = 0; i < G_N_ELEMENTS(line_ends); i++) {
		g_autoptr(GString) text = make_text(line_ends[i]);
		struct parsed_profile *whole = profile_parse((uint8_t *)text->str, text->len, NULL);
		struct parsed_profile *pieces = read_as_file(text, NULL);

		assert_int_equal(pieces->sample_sum, 3000 * 3001 / 2 - 2900 + 1);
		assert_int_equal(g_array_index(pieces->samples, struct profile_sample, 6).depth,
				 MAX_STACK_LIMIT);
		assert_int_equal(profile_hash(pieces), profile_hash(whole));
		assert_true(g_str_has_prefix(pieces->remarks->pdata[0], "line 2900: "));
		profile_unref(pieces);
		profile_unref(whole);
	}
}

TEST(a_late_nul_makes_it_a_pprof_file)
{
	g_autoptr(GString) text = g_string_append_c(make_text("\n"), '\0');
	g_autoptr(GError) expected = NULL;
	g_autoptr(GError) error = NULL;

	assert_null(profile_parse((uint8_t *)text->str, text->len, &expected));
	assert_null(read_as_file(text, &error));
	assert_string_equal(error->message, expected->message);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pieces_change_nothing),
		cmocka_unit_test(a_late_nul_makes_it_a_pprof_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
