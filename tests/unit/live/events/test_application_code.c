#include "live/events/application_code.h"
#include "tests/unit/support/unit.h"

TEST(libraries_and_runtimes_are_not_the_application)
{
	static const struct {
		const char *dso;
		const char *symbol;
		bool expected;
	} cases[] = {
		{ "libc.so.6", "fsync", false },
		{ "libcart.so", "total", true },
		{ "server", "commit_log", true },
		{ "server", "__libc_read", false },
		{ "server", "read_order", true },
		{ "server", "runtime.futex.abi0", false },
		{ "server", "select.Run", true },
		{ "server", "_ZNSt6thread4joinEv", false },
		{ "server", "std::thread::_State_impl<main::{lambda()#1}>::_M_run", true },
		{ "server", "<std::fs::File as std::io::Write>::write", false },
		{ "postgres", "ProcSleep", false },
		{ "postgres", "XactLockTableWait", true },
		{ "python3.11", "time_sleep", false },
		{ "[python]", "Condition.wait", false },
		{ "[python]", "read", true },
		{ "[java]", "java.lang.Thread.sleep", false },
		{ "[java]", "shop.Cart.total", true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct location location = {
			.symbol = (char *)cases[i].symbol,
			.dso = (char *)cases[i].dso,
			.kind = *cases[i].dso == '[' ? FRAME_MANAGED : FRAME_NATIVE,
		};

		assert_string_equal(location_is_application(&location) == cases[i].expected
					    ? ""
					    : cases[i].symbol,
				    "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(libraries_and_runtimes_are_not_the_application),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
