#include "live/store/qualifiers.h"
#include "symbols/core/name_qualifier.h"
#include "tests/unit/support/unit.h"

#define FUNCTIONS 40

static void expect_name(struct qualifiers *all, const char *file, unsigned int first_line,
			const char *expected)
{
	g_autoptr(GRefString) name = qualifiers_add(
		all, &(struct source_frame){ "parse", .file = file, .first_line = first_line });

	assert_string_equal(name, expected);
}

TEST(a_name_gets_no_more_than_tells_it_apart)
{
	struct qualifiers all;

	qualifiers_init(&all);
	expect_name(&all, "/srv/a/util.py", 3, "parse");
	expect_name(&all, "/srv/app.py", 9, "parse (app.py)");
	expect_name(&all, "/srv/a/util.py", 3, "parse (util.py)");
	expect_name(&all, "/srv/b/util.py", 3, "parse (b/util.py)");
	expect_name(&all, "/srv/a/util.py", 3, "parse (a/util.py)");
	expect_name(&all, "/srv/app.py", 20, "parse (app.py:20)");
	expect_name(&all, "/srv/app.py", 9, "parse (app.py:9)");
	qualifiers_reset(&all);
	expect_name(&all, "/srv/app.py", 9, "parse");
	qualifiers_clear(&all);
}

static char *random_path(GRand *random)
{
	GString *path = g_string_new("/");

	for (int i = g_rand_int_range(random, 0, 4); i; i--)
		g_string_append(path, g_rand_boolean(random) ? "a/" : "b/");
	for (int i = g_rand_boolean(random) ? 20 : 0; i; i--)
		g_string_append(path, "deep/");
	return g_string_free(g_string_append(path, "f.py"), false);
}

TEST(every_earlier_name_leads_to_the_function_s_own)
{
	for (int seed = 0; seed < 100; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct source_frame functions[FUNCTIONS];
		char *names[FUNCTIONS];
		unsigned int versions[FUNCTIONS];
		struct qualifiers all;

		qualifiers_init(&all);
		for (size_t i = 0; i < FUNCTIONS; i++) {
			functions[i] = (struct source_frame){
				g_rand_boolean(random) ? "f" : "g", .file = random_path(random),
				.first_line = g_rand_int_range(random, 1, 3)
			};
			names[i] = qualifiers_add(&all, &functions[i]);
			versions[i] = all.version;
		}
		for (size_t i = 0; i < FUNCTIONS; i++) {
			g_autoptr(GRefString) now = qualifiers_add(&all, &functions[i]);

			qualifiers_update(&all, &names[i], versions[i]);
			assert_ptr_equal(names[i], now);
			assert_true(qualifier_matches(now, functions[i].name));
			for (size_t j = 0; j < i; j++)
				assert_int_equal(
					names[i] == names[j],
					!strcmp(functions[i].name, functions[j].name) &&
						!strcmp(functions[i].file, functions[j].file) &&
						functions[i].first_line == functions[j].first_line);
		}
		for (size_t i = 0; i < FUNCTIONS; i++) {
			g_ref_string_release(names[i]);
			g_free((char *)functions[i].file);
		}
		qualifiers_clear(&all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_gets_no_more_than_tells_it_apart),
		cmocka_unit_test(every_earlier_name_leads_to_the_function_s_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
