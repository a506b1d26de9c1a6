#include "tests/unit/support/unit.h"

#define ROUNDS 300000

/* Returns how often it got a string that had been freed. */
static void *intern_and_release(void *unused G_GNUC_UNUSED)
{
	size_t spoiled = 0;

	for (int i = 0; i < ROUNDS; i++) {
		g_autoptr(GRefString) first = g_ref_string_new_intern("main");
		g_autoptr(GRefString) second = g_ref_string_new_intern("main");

		spoiled += first != second || strcmp(first, "main");
	}
	return GSIZE_TO_POINTER(spoiled);
}

TEST(a_name_can_be_interned_while_another_thread_releases_it)
{
	GThread *other = g_thread_new(NULL, intern_and_release, NULL);

	assert_null(intern_and_release(NULL));
	assert_null(g_thread_join(other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_can_be_interned_while_another_thread_releases_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
