#include "symbols/core/demangle.h"
#include "symbols/core/symtab.h"
#include "tests/unit/support/unit.h"

static const char *const names[][2] = {
	/* g++'s coroutines: an overloaded one, a template and a lambda. */
	{ "_ZN4shop2coEd", "shop::co(double)" },
	{ "_ZN4shop2coEPZNS_2coEdE19_ZN4shop2coEd.Frame.actor", "shop::co(double)" },
	{ "_ZN4shop2coEPZNS_2coEiE19_ZN4shop2coEi.Frame.actor.cold", "shop::co(int)" },
	{ "_ZN4shop3tcoEPZNS_3tcoIiEENS_4TaskET_E33_ZN4shop3tcoIiEENS_4TaskET_.Frame.destroy",
	  "shop::tco<int>" },
	{ "_ZZ4mainENUlvE_clEPZZ4mainENKS_clEvE26_ZZ4mainENKUlvE_clEv.Frame.actor",
	  "main::{lambda()#1}::operator()" },
	{ "_ZN4shop4waitEv.resume", "shop::wait" },
	{ "_ZN8._anon_14callEv.isra.0", "._anon_1::call" },
	{ "_ZL4oncev.__uniq.1234.llvm.56", "once" },
	/* clang 19's constraints, explicit object parameters and friends. */
	{ "_ZN4shop3sumITkNS_3NumENS_4CartEEEiT_", "shop::sum<shop::Cart>" },
	{ "_ZN4shop3sumITkNS_3NumEiEEiT_", "shop::sum<int>" },
	{ "_ZN4shop4sum2IiQ3NumIT_EEEiS1_", "shop::sum2<int>" },
	{ "_ZN4shop3valITnDaLi3EEEiv", "shop::val<3>" },
	{ "_ZN4shop3BoxIiEplITkNS_3NumEiEEiT_", "shop::Box<int>::operator+<int>" },
	{ "_ZN4shop3BoxIiEF2frES1_Q3NumIT_E", "shop::Box<int>::fr" },
	{ "_ZNH4shop3BoxIiE2exERS1_", "shop::Box<int>::ex" },
	/* Once shop::Num is left out, S2_ and S3_ would stand for other types. */
	{ "_ZN4shop4pairITkNS_3NumENS_4CartEPS2_S3_EEvv", "shop::pair<shop::Cart, ...*, ...>" },
	/* DZ is no mangling yet. */
	{ "_Z5countIDZ1xEvv", "count<...>" },
	{ "_ZN4shop3BoxIDZ1xE3getEv", "shop::Box<...>::..." },
	{ "_GLOBAL__I_cart.cc", "global constructors keyed to cart.cc" },

	{ "camlShop__total_price_87", "Shop.total_price_87" },
	{ "camlStdlib__List.map_463", "Stdlib.List.map_463" },
	{ "camlShop$add_12", "Shop.add_12" },
	{ "camlShop__$2b$21_81", "Shop.+!_81" },
	{ "camlShop$$$2b_82", "Shop.+_82" },
	{ "_D4shop4Cart5totalMxFiZl", "shop.Cart.total" },
	{ "_DTi16_D4shop4Cart4sizeMFZi", "shop.Cart.size" },
	{ "_D4shop3addFiZl", "shop.add(int)" },
	{ "_D4shop3addFdZl.part.0", "shop.add(double)" },
	{ "_D4shop4trimFNkMAaZAa", "shop.trim" },
	{ "_Dmain", "D main" },
	{ "Lshop/Cart;total([[ILjava/lang/String;)J",
	  "shop.Cart.total(int[][], java.lang.String)" },

	/* The table has the Ada unit shop. */
	{ "shop__cart__total", "shop.cart.total" },
	{ "shop__cart__total__2", "shop.cart.total #2" },
	{ "shop__Oadd", "shop.\"+\"" },
	{ "shop__total__nested.0", "shop.total.nested" },
	{ "shop__aSO__bSO__cSO__dSO", "shop.aSO.bSO.cSO.dSO" },
	{ "_ada_shop", "shop" },

	{ "uv__run", "uv__run" },
	{ "shopping__list", "shopping__list" },
	{ "shop_total.cold", "shop_total.cold" },
	{ "camlCase", "camlCase" },
	{ "camlCase.part.0", "camlCase.part.0" },
	{ "caml_call_gc", "caml_call_gc" },
	{ "_D3_init", "_D3_init" },
	{ "_DYNAMIC", "_DYNAMIC" },
	{ "_Reset", "_Reset" },
	{ "Lookup;x(y", "Lookup;x(y" },
};

TEST(each_language_is_decoded_and_c_is_not)
{
	struct symtab_builder *builder = symtab_builder_new();
	struct symtab *symtab;

	symtab_builder_add_ada_unit(builder, "shop");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		symtab_builder_add(builder, i, 1, names[i][0], strlen(names[i][0]), 0);
	symtab = symtab_finish(builder);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_string_equal(symtab_shown_name(symtab, symtab_find(symtab, i), true),
				    names[i][1]);
	symtab_free(symtab);
}

TEST(a_name_that_is_too_long_keeps_its_scopes)
{
	g_autofree char *arguments = g_strnfill(20000, 'i');
	g_autofree char *raw = g_strconcat("_ZN4shop3BoxI", arguments, "E3getEv", NULL);
	g_autofree char *plain = demangle(raw, false);

	assert_string_equal(plain, "shop::Box<...>::get");
}

TEST(a_d_name_that_explodes_stays_mangled)
{
	g_autoptr(GString) raw = g_string_new("_D1fFHAiAi");
	g_autofree char *plain = NULL;

	/* Each parameter maps the one before it to itself. */
	for (int i = 0; i < 60; i++)
		g_string_append(raw, "HQgQi");
	plain = demangle(g_string_append(raw, "Zv")->str, true);
	assert_string_equal(plain, raw->str);
}

TEST(a_name_may_be_cut_anywhere)
{
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		for (size_t length = 1; length < strlen(names[i][0]); length++) {
			g_autofree char *raw = g_strndup(names[i][0], length);
			g_autofree char *plain = demangle(raw, true);

			assert_true(plain[0]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_language_is_decoded_and_c_is_not),
		cmocka_unit_test(a_name_that_is_too_long_keeps_its_scopes),
		cmocka_unit_test(a_d_name_that_explodes_stays_mangled),
		cmocka_unit_test(a_name_may_be_cut_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
