#include <stdbool.h>

#include "config/base/bucket_index.h"
#include "config/base/compare.h"
#include "config/base/radix_sort.h"
#include "tests/unit/support/unit.h"

#define SEEDS 200

struct element {
	uint64_t key;
	uint64_t serial;
};

static uint64_t random_word(GRand *random)
{
	return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

/* The keys differ in random bits, so that some arrays repeat many. Some are nearly in order. */
static GArray *random_array(GRand *random)
{
	GArray *array = g_array_new(false, false, sizeof(struct element));
	uint64_t base = random_word(random), varying = random_word(random);
	unsigned int count = g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 12));
	bool nearly_sorted = !g_rand_int_range(random, 0, 4);

	for (int thinning = g_rand_int_range(random, 0, 5); thinning--;)
		varying &= random_word(random);
	for (unsigned int i = 0; i < count; i++) {
		struct element element = { base ^ (random_word(random) & varying), i };

		if (nearly_sorted)
			element.key = i + g_rand_int_range(random, 0, 4);
		g_array_append_val(array, element);
	}
	return array;
}

static uint64_t key_at(const void *elements, size_t i)
{
	return ((const struct element *)elements)[i].key;
}

TEST(radix_sort_agrees_with_a_stable_comparison_sort)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GArray) array = random_array(random);
		g_autoptr(GArray) expected = g_array_copy(array);

		radix_sort(array);
		g_array_sort(expected, compare_u64);
		assert_memory_equal(array->data, expected->data,
				    array->len * sizeof(struct element));
	}
}

static void check_range(const struct bucket_index *index, const GArray *array, uint64_t key,
			bool sorted)
{
	size_t low, high;

	bucket_index_find(index, key, &low, &high);
	assert_true(low <= high && high <= array->len);
	assert_true(!sorted || !low || key_at(array->data, low - 1) < key);
	assert_true(!sorted || high == array->len || key_at(array->data, high) > key);
}

TEST(a_bucket_holds_the_place_of_any_key_and_stays_within_an_unsorted_array)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GArray) array = random_array(random);
		bool sorted = seed % 4;
		struct bucket_index index;

		if (sorted)
			radix_sort(array);
		bucket_index_init(&index, array->data, array->len, key_at);
		check_range(&index, array, 0, sorted);
		check_range(&index, array, UINT64_MAX, sorted);
		for (size_t i = 0; i < array->len; i++)
			for (int step = -1; step <= 1; step++)
				check_range(&index, array, key_at(array->data, i) + step, sorted);
		bucket_index_clear(&index);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(radix_sort_agrees_with_a_stable_comparison_sort),
		cmocka_unit_test(
			a_bucket_holds_the_place_of_any_key_and_stays_within_an_unsorted_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
