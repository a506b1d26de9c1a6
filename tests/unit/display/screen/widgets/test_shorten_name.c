/* How long names are shortened. */
#include <locale.h>

#include "display/screen/widgets/shorten_name.h"
#include "tests/unit/support/grid_text.h"
#include "tests/unit/support/unit.h"

static void expect(const char *name, int room, const char *expected)
{
	struct grid *grid = grid_new(room, 1);
	g_autofree char *picture = NULL;

	name_put_shortened(grid, 0, 0, room, STYLE_PLAIN, name);
	picture = grid_text(grid);
	assert_string_equal(g_strchomp(picture), expected);
	grid_free(grid);
}

TEST(the_method_is_the_last_to_go)
{
	const char *name =
		"std::vector<std::pair<int, long>, std::allocator<int> >::push_back(int const&)";

	expect(name, 78, name);
	expect(name, 70, "std::vector<std::pair<…>, std::allocator<…> >::push_back(int const&)");
	expect(name, 40, "std::vector<…>::push_back(int const&)");
	expect(name, 28, "std::vector<…>::push_back(…)");
	expect(name, 27, "…vector<…>::push_back(…)");
	expect(name, 15, "…push_back(…)");
	expect(name, 8, "push_ba…");
}

TEST(operators_keep_their_signs)
{
	expect("ns::Box<ns::Long>::operator<<", 22, "ns::Box<…>::operator<<");
	expect("ns::Box<ns::Long>::operator->", 12, "…operator->");
	expect("ns::Box<ns::Long>::operator()(int, int)", 14, "…operator()(…)");
	expect("ns::Box<ns::Long>::operator/=", 12, "…operator/=");
}

TEST(other_languages)
{
	expect("<alloc::vec::Vec<T> as core::ops::Drop>::drop", 12, "<…>::drop");
	expect("github.com/some/where.(*Server).Serve", 24, "…where.(*Server).Serve");
	expect("long_file.c:1234", 10, "…le.c:1234");
	expect("JS:*parse /srv/app/lib/parser.js:120:22", 30, "JS:*parse parser.js:120:22");
	expect("JS:*parse /srv/app/lib/parser.js:120:22", 20, "JS:*parse");
	expect("JS:~ /srv/app/lib/parser.js:120:22", 22, "JS:~ parser.js:120:22");
	expect("py::handle:/usr/lib/python3.12/http/server.py", 12, "py::handle");
	expect("void com.acme.Cart.checkout(java.lang.String)", 20, "…Cart.checkout(…)");
	expect("a_plain_function.cold", 10, "a_plain_f…");
}

TEST(a_name_need_not_be_utf_8)
{
	expect("a_name_in_latin_1_caf\xe9", 10, "a_name_in…");
	expect("a_name_that_was_cut\xf0\x9f", 10, "a_name_th…");
}

TEST(folded_functions_stay_marked)
{
	expect("shapes::Box::width | shapes::Box::height", 24, "shapes::Box::width | …");
	expect("shapes::Box::width | shapes::Box::height", 12, "…width | …");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_method_is_the_last_to_go),
		cmocka_unit_test(operators_keep_their_signs),
		cmocka_unit_test(other_languages),
		cmocka_unit_test(folded_functions_stay_marked),
		cmocka_unit_test(a_name_need_not_be_utf_8),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
