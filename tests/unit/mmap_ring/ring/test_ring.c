/* One ring: wrapping, and knowing when it may have overflowed. */
#include "mmap_ring/ring/ring.h"
#include "tests/unit/support/fake_ring.h"
#include "tests/unit/support/unit.h"

static struct ring reader_of(struct perf_event_mmap_page *page)
{
	return (struct ring){
		.control = page,
		.data = (uint8_t *)page + page->data_offset,
		.size = page->data_size,
	};
}

TEST(bytes_come_out_whole_and_are_copied_only_if_they_wrap)
{
	g_autofree struct perf_event_mmap_page *page = fake_ring_new(4096);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct ring ring = reader_of(page);
	uint32_t written[1022];
	uint32_t spare[1022];

	for (int round = 0; round < 5000; round++) {
		size_t size = 8 * g_rand_int_range(random, 1, sizeof(written) / 8 + 1);
		const void *read;

		for (size_t i = 0; i < size / 4; i++)
			written[i] = g_rand_int(random);
		assert_true(fake_ring_write_bytes(page, written, size));
		assert_int_equal(ring_unread(&ring), 0);
		ring_refresh(&ring);
		assert_int_equal(ring_unread(&ring), size);
		read = ring_read(&ring, size, spare);
		assert_memory_equal(read, written, size);
		assert_int_equal(read == spare, page->data_tail % 4096 + size > 4096);
		ring_release(&ring, size);
		assert_int_equal(page->data_tail, page->data_head);
	}
}

TEST(a_crowded_moment_is_remembered_once)
{
	g_autofree struct perf_event_mmap_page *page = fake_ring_new(1 << 18);
	struct ring ring = reader_of(page);

	page->data_head = 1 << 16;
	assert_false(ring_may_have_overflowed(&ring));
	page->data_head = 3 << 16;
	assert_true(ring_may_have_overflowed(&ring));
	ring_release(&ring, 3 << 16);
	assert_true(ring_may_have_overflowed(&ring));
	assert_false(ring_may_have_overflowed(&ring));
}

TEST(a_small_ring_may_overflow_while_empty)
{
	g_autofree struct perf_event_mmap_page *page = fake_ring_new(4096);
	struct ring ring = reader_of(page);

	assert_true(ring_may_have_overflowed(&ring));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_come_out_whole_and_are_copied_only_if_they_wrap),
		cmocka_unit_test(a_crowded_moment_is_remembered_once),
		cmocka_unit_test(a_small_ring_may_overflow_while_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
