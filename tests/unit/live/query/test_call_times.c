/* Percentiles from buckets, against those of the sorted durations. */
#include "config/base/compare.h"
#include "live/query/call_times.h"
#include "tests/unit/support/unit.h"

#define CALLS_MAX 500

static void buckets_cover_all_durations_in_order(void **state G_GNUC_UNUSED)
{
	assert_int_equal(bucket_floor(0), 0);
	for (uint32_t bucket = 0; bucket < bucket_of(INT64_MAX); bucket++) {
		assert_int_equal(bucket_of(bucket_floor(bucket)), bucket);
		assert_int_equal(bucket_of(bucket_floor(bucket + 1) - 1), bucket);
	}
}

static void percentiles_are_within_two_percent(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t count = 1; count < CALLS_MAX; count += 7) {
		struct call_times *times = call_times_new();
		g_autoptr(GArray) bars = NULL;
		uint64_t durations[CALLS_MAX], in_bars = 0;

		for (size_t i = 0; i < count; i++) {
			durations[i] = (uint64_t)g_rand_int(random) << 8 >>
				       g_rand_int_range(random, 0, 40);
			call_times_add(times,
				       &(struct timed_call){ .bucket = bucket_of(durations[i]) },
				       1);
		}
		qsort(durations, count, sizeof(*durations), compare_u64);
		for (unsigned int percent = 1; percent <= 100; percent++) {
			uint64_t real = durations[(count * percent + 99) / 100 - 1];

			assert_in_range(call_times_percentile(times, percent), real - real / 50,
					real + real / 50);
		}
		bars = call_times_histogram(times);
		for (size_t i = 0; i < bars->len; i++) {
			const struct histogram_bar *bar =
				&g_array_index(bars, struct histogram_bar, i);

			assert_in_range(durations[in_bars], bar->from, bar->to - 1);
			in_bars += bar->calls;
			assert_in_range(durations[in_bars - 1], bar->from, bar->to - 1);
		}
		assert_int_equal(in_bars, count);
		call_times_unref(times);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_cover_all_durations_in_order),
		cmocka_unit_test(percentiles_are_within_two_percent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
