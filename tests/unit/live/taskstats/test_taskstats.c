/* The kernel's readings in each version, their differences, and their place in the history. */
#include <linux/taskstats.h>

#include "live/history/history.h"
#include "live/query/task_table.h"
#include "live/store/open_slice.h"
#include "live/taskstats/reading.h"
#include "tests/unit/support/unit.h"

#define SIZE_OF_8 328
#define SIZE_OF_13 416
#define SIZE_OF_17 688
#define AT_TGID 368

static bool decode(struct taskstats_reading *reading, uint16_t version, size_t size)
{
	const struct taskstats stats = {
		.version = version, .ac_pid = 7, .ac_etime = 3, .cpu_delay_total = 11, .nvcsw = 5
	};
	g_autofree char *bytes = g_malloc0(size);

	memcpy(bytes, &stats, MIN(size, sizeof(stats)));
	if (size >= SIZE_OF_13)
		memcpy(bytes + AT_TGID, &(uint32_t){ 6 }, sizeof(uint32_t));
	return reading_decode(reading, bytes, size);
}

TEST(versions_that_only_append_are_read)
{
	static const size_t cases[][2] = { { 8, SIZE_OF_8 },
					   { 13, SIZE_OF_13 },
					   { 17, SIZE_OF_17 } };
	struct taskstats_reading reading;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_true(decode(&reading, cases[i][0], cases[i][1]));
		assert_int_equal(reading.tid, 7);
		assert_int_equal(reading.pid, i ? 6 : 0);
		assert_int_equal(reading.age, 3000);
		assert_int_equal(reading.totals[COUNTER_CPU_WAIT], 11);
		assert_int_equal(reading.totals[COUNTER_VOLUNTARY], 5);
		assert_false(reading.has_delays);
	}
}

TEST(version_15_and_stumps_are_refused)
{
	struct taskstats_reading reading;

	assert_false(decode(&reading, 15, SIZE_OF_17));
	assert_false(decode(&reading, 13, 100));
}

TEST(a_reading_out_of_order_counts_nothing_twice)
{
	static const uint64_t totals[] = { 130, 120, 135 };
	struct taskstats_reading last = { .totals[COUNTER_FORCED] = 100 };
	struct task_stats task_stats = {};

	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
		reading_advance(&last,
				&(struct taskstats_reading){ .totals[COUNTER_FORCED] = totals[i] },
				&task_stats);
	assert_int_equal(task_stats.values[COUNTER_FORCED], 35);
}

/* Two threads of one process, of which only the first has delays. */
static void add_second(struct history *history, uint64_t second, uint64_t amount)
{
	struct open_slice *draft = open_slice_new();
	struct task_stats_batch *page = task_stats_batch_new();

	page->start = second * NSEC_PER_SEC;
	page->span = NSEC_PER_SEC;
	for (int32_t tid = 1; tid <= 2; tid++) {
		struct task_stats_line line = {
			.task = { .pid = 1, .tid = tid, .comm = task_stats_name_new("app") },
			.task_stats
				.values = { [COUNTER_READ] = amount, [COUNTER_RESIDENT] = amount },
			.task_stats.known = tid == 1 ? ~0U : ~COUNTERS_DELAYS,
		};

		g_array_append_val(page->lines, line);
	}
	open_slice_begin(draft, page->start, page->start + NSEC_PER_SEC);
	history_add(history, open_slice_seal(draft));
	history_add_task_stats(history, page);
	open_slice_free(draft);
}

TEST(a_window_sums_its_own_seconds_within_the_bound)
{
	const struct settings settings = { .time.history_size = 16384 };
	const struct query query = { .from = 97 * NSEC_PER_SEC, .to = 99 * NSEC_PER_SEC };
	struct history *history = history_new(&settings);
	g_autoptr(GRefString) name = g_ref_string_new_intern("app");
	struct task_table *task_table;

	for (uint64_t second = 0; second < 100; second++)
		add_second(history, second, second << 10);
	assert_in_range(history->bytes, 1, settings.time.history_size);
	task_table = query_task_table(history, &query, TASKS_PROCESSES);
	assert_int_equal(task_table->count, 1);
	assert_ptr_equal(task_table->tasks->row.values[SORT_COMM], name);
	assert_int_equal(task_table->accounted, 2 * NSEC_PER_SEC);
	assert_int_equal(task_table->tasks->task_stats.values[COUNTER_READ], 2 * (97 + 98) << 10);
	assert_int_equal(task_table->tasks->task_stats.values[COUNTER_RESIDENT], 98 << 10);
	assert_false(task_table->tasks->task_stats.known & COUNTERS_DELAYS);
	assert_int_equal(task_table->problems, 1U << TASKSTATS_DELAYS_LATE);
	task_table_free(task_table);
	history_free(history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_that_only_append_are_read),
		cmocka_unit_test(version_15_and_stumps_are_refused),
		cmocka_unit_test(a_reading_out_of_order_counts_nothing_twice),
		cmocka_unit_test(a_window_sums_its_own_seconds_within_the_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
