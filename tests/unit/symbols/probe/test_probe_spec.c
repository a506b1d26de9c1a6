#include "symbols/probe/probe_spec.h"
#include "tests/unit/support/unit.h"

static char *describe(const char *spec)
{
	g_autoptr(GError) error = NULL;
	struct probe_spec *request = probe_spec_parse(spec, &error);
	GString *text;

	if (!request)
		return g_strdup(error->message);
	text = g_string_new(NULL);
	g_string_printf(text, "%s|%s|%s|%s|%c%d%s%s", request->name, request->module ?: "",
			request->function ?: "", request->file ?: "", "^+:;"[request->position],
			(int)request -> number, request -> pattern ?: "",
			request->on_return ? "r" : "");
	for (size_t i = 0; i < request->values->len; i++) {
		const struct probe_value *value =
			&g_array_index(request->values, struct probe_value, i);

		g_string_append_printf(text, " %s=%s/%u:%s", value->name,
				       value->variable ?: value->text, value->steps->len,
				       value->type ?: "");
	}
	probe_spec_free(request);
	return g_string_free(text, false);
}

TEST(specs_are_taken_apart)
{
	static const char *const cases[][2] = {
		{ " f ", "f||f||^0" },
		{ "f+0x10", "f_16||f||+16" },
		{ "f+010", "f_10||f||+10" },
		{ "f%return $retval->a", "f__return||f||^0r a=$retval/1:" },
		{ "n=f@a.c:3", "n||f|a.c|:3" },
		{ "src/a.c:12", "a_c_L12|||src/a.c|:12" },
		{ "a.c;x = y[1] % 2* x", "a_c|||a.c|;0x = y[1] % 2* x=x/0:" },
		{ "a.c;x=0 x", "a_c|||a.c|;0x=0 x=x/0:" },
		{ "xfs:f:2", "f_L2|xfs|f||:2" },
		{ "f.isra.0", "f_isra_0||f.isra.0||^0" },
		{ "a::b<int, char>::c(int, long) const x",
		  "a_b_int_char_c_int_long_const||a::b<int, char>::c(int, long) const||^0 x=x/0:" },
		{ "a::operator< x", "a_operator||a::operator<||^0 x=x/0:" },
		{ "operator new x", "operator_new||operator new||^0 x=x/0:" },
		{ "a::operator+=", "a_operator||a::operator+=||^0" },
		{ "f a->b.c[2] k=n::g:u8", "f||f||^0 c_2=a/3: k=n::g/0:u8" },
		{ "f +8(%di):string $comm", "f||f||^0 arg1=+8(%di)/0:string comm=$comm/0:" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = describe(cases[i][0]);

		assert_string_equal(text, cases[i][1]);
	}
}

TEST(nonsense_is_refused)
{
	static const char *const specs[] = {
		"",	  "f+",		"f+x",
		"f:",	  "f%ret",	"a.c",
		"a.c+4",  "f+4%return", "f:1%return",
		"a.c;",	  "f a->",	"f a[",
		"f a[x]", "f a b.a",	"f =a",
		"f a:",	  "f $retvals", "f+99999999999999999999",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
		g_autoptr(GError) error = NULL;

		if (probe_spec_parse(specs[i], &error))
			fail_msg("took '%s'", specs[i]);
		assert_int_equal(error->domain, G_OPTION_ERROR);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(specs_are_taken_apart),
		cmocka_unit_test(nonsense_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
