#include "symbols/core/symbol_memory.h"

#include "tests/unit/support/unit.h"

#define LIMIT 4000

TEST(no_holder_takes_more_than_it_leaves)
{
	uint64_t first = 0, second = 0;

	assert_false(symbol_memory_resize(&first, 2001, MEMORY_FOR_NAMES));
	assert_true(symbol_memory_resize(&first, 2000, MEMORY_FOR_NAMES));
	assert_false(symbol_memory_resize(&second, 1001, MEMORY_FOR_NAMES));
	assert_true(symbol_memory_resize(&second, 1000, MEMORY_FOR_NAMES));
	assert_false(symbol_memory_resize(&first, 2001, MEMORY_FOR_NAMES));
	assert_true(symbol_memory_resize(&first, 1999, MEMORY_FOR_NAMES));
	symbol_memory_release(&first);
	assert_true(symbol_memory_resize(&second, 2000, MEMORY_FOR_NAMES));
	symbol_memory_release(&second);
}

TEST(dwarf_leaves_room_for_names)
{
	uint64_t dwarf[LIMIT] = {}, names = 0, sum = 0;

	for (size_t i = 0; i < LIMIT; i++)
		sum += symbol_memory_resize(&dwarf[i], 1, MEMORY_FOR_DWARF);
	assert_int_equal(sum, 2999);
	assert_true(symbol_memory_resize(&names, 500, MEMORY_FOR_NAMES));
	symbol_memory_release(&names);
	for (size_t i = 0; i < LIMIT; i++)
		symbol_memory_release(&dwarf[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_holder_takes_more_than_it_leaves),
		cmocka_unit_test(dwarf_leaves_room_for_names),
	};

	symbol_memory_set_limit(LIMIT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
