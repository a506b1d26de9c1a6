#include "symbols/core/srcline_cache.h"

#include "config/base/clock.h"
#include "tests/unit/support/unit.h"

static unsigned int detached;

static void detach(struct dwarf_index *index G_GNUC_UNUSED)
{
	detached++;
}

static void free_nothing(struct dwarf_index *index G_GNUC_UNUSED)
{
}

static void tick(struct srcline_cache *cache, bool is_mapped, uint64_t second)
{
	srcline_cache_note_mapped(cache, is_mapped, second * NSEC_PER_SEC);
	if (srcline_cache_begin_batch(cache))
		srcline_cache_run_batch(cache);
}

static void a_file_is_closed_once_after_it_has_stayed_unmapped(void **state G_GNUC_UNUSED)
{
	struct srcline_cache *cache = srcline_cache_new(
		&(struct srcline_reader){ .detach = detach, .free = free_nothing });

	tick(cache, true, 1);
	tick(cache, false, 60);
	tick(cache, true, 61);
	tick(cache, false, 62);
	tick(cache, false, 63);
	assert_int_equal(detached, 0);
	tick(cache, false, 64);
	assert_int_equal(detached, 1);
	tick(cache, false, 70);
	assert_int_equal(detached, 1);
	assert_false(srcline_cache_holds_file(cache));
	srcline_cache_free(cache);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_closed_once_after_it_has_stayed_unmapped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
