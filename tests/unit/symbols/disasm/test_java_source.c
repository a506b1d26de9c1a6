#include "symbols/disasm/function_source.h"
#include "symbols/disasm/java_source.h"
#include "tests/unit/support/unit.h"

static const char *const cart[] = {
	/*  1 */ "class Cart {",
	/*  2 */ "    Cart() {}",
	/*  3 */ "    int total(int count,",
	/*  4 */ "              int price) {",
	/*  5 */ "// total of the cart",
	/*  6 */ "        try {",
	/*  7 */ "            return total(count);",
	/*  8 */ "        } finally {}",
	/*  9 */ "    }",
	/* 10 */ "    int total(int count) { return count; }",
	/* 11 */ "    int subtotals()",
	/* 12 */ "    {",
	/* 13 */ "        return 1;",
	/* 14 */ "    }",
	/* 15 */ "}",
};

static void a_method_is_found_only_where_it_is_declared(void **state G_GNUC_UNUSED)
{
	static const struct {
		const char *name;
		unsigned int first_line;
		unsigned int declared_at;
	} cases[] = {
		{ "shop.Cart.total(int, int)", 7, 3 }, { "shop.Cart.total(int)", 10, 10 },
		{ "shop.Cart.subtotals", 13, 11 },     { "shop.Cart.<init>", 2, 2 },
		{ "shop.Cart.total", 13, 0 },	       { "shop.Cart.sub", 13, 0 },
		{ "shop.Cart.total", 16, 0 },	       { "shop.Cart.total", 0, 0 },
	};
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct source_line));

	for (size_t i = 0; i < G_N_ELEMENTS(cart); i++)
		g_array_append_vals(lines, &(struct source_line){ .text = cart[i] }, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct source_frame method = { .name = cases[i].name,
					       .first_line = cases[i].first_line };

		assert_int_equal(java_source_find_method(lines, &method), cases[i].declared_at);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_method_is_found_only_where_it_is_declared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
