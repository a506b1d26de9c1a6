/* A BPF program's records go to the sample after them and to no other. Dropped samples count. */
#include "mmap_ring/ring/merge_rings.h"
#include "tests/unit/support/fake_ring.h"
#include "tests/unit/support/unit.h"

#define RING_SIZE 256
#define PERIOD 1000
#define NO_OUTPUT 0

struct bench {
	struct ring_reader reader;
	struct merge *merge;
	GString *seen;
};

static int set_up(void **state)
{
	struct bench *bench = *state = g_new0(struct bench, 1);
	struct perf_event_mmap_page *page = fake_ring_new(RING_SIZE);
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_period = PERIOD,
		.sample_id_all = 1,
	};

	bench->reader = (struct ring_reader){
		.ring = { page, (uint8_t *)page + page->data_offset, .size = RING_SIZE },
		.layout = decode_layout(&attr, 127),
		.loss = RECORD_LOST_SAMPLES,
		.output = g_new0(struct bpf_output, 1),
	};
	bench->merge = merge_new(&bench->reader, 1);
	bench->seen = g_string_new("");
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	g_free(bench->reader.ring.control);
	g_free(bench->reader.output);
	merge_free(bench->merge);
	g_string_free(bench->seen, true);
	g_free(bench);
	return 0;
}

static void put(struct bench *bench, const uint64_t *record)
{
	assert_true(fake_ring_write(bench->reader.ring.control, record));
}

/* A target can choose its ip, so here that looks like the mark. */
static void put_sample(struct bench *bench, int tid, uint64_t time)
{
	put(bench, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, UINT64_MAX, PAIR(1, tid), time));
}

/* Its time is later than any sample's. */
static void put_output(struct bench *bench, int tid, uint64_t value)
{
	put(bench, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, PAIR(1, tid), INT64_MAX,
			       PAIR(12, BPF_OUTPUT_MARK), value));
}

static void put_mark(struct bench *bench, int tid)
{
	put(bench, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, PAIR(1, tid), 0, PAIR(4, BPF_OUTPUT_MARK)));
}

static void describe(void *seen, const struct record *record)
{
	const uint64_t *output = record->sample.bpf_output;

	if (record->kind != RECORD_SAMPLE)
		g_string_append(seen, "lost ");
	else
		g_string_append_printf(seen, "%d%s ", output ? (int)*output : NO_OUTPUT,
				       record->sample.supplement ? "s" : "");
}

static void expect(struct bench *bench, uint64_t until, const char *seen)
{
	merge_drain(bench->merge, until, describe, g_string_truncate(bench->seen, 0));
	assert_string_equal(bench->seen->str, seen);
}

static void test_output_goes_to_the_next_sample(void **state)
{
	/* Each round starts elsewhere, so that every record wraps at some time. */
	for (int round = 0; round < RING_SIZE / 8; round++) {
		put_output(*state, 7, 1);
		put_sample(*state, 7, 10);
		put_sample(*state, 7, 11);
		put_mark(*state, 7);
		put_output(*state, 7, 2);
		put_sample(*state, 7, 12);
		expect(*state, 100, "1 0 2s ");
		put_mark(*state, 7);
		put_sample(*state, 7, 13);
		put_output(*state, 7, 3);
		put_sample(*state, 7, 14);
		put_sample(*state, 7, 15);
		expect(*state, 100, "0s 3 0 ");
	}
}

static void test_output_waits_for_its_sample(void **state)
{
	put_output(*state, 7, 1);
	expect(*state, 100, "");
	put_sample(*state, 7, 200);
	expect(*state, 100, "");
	expect(*state, 300, "1 ");
}

static void test_output_goes_to_no_other_sample(void **state)
{
	put_output(*state, 7, 1);
	put_sample(*state, 8, 10);
	put_sample(*state, 7, 11);
	expect(*state, 100, "0 0 ");
	put_mark(*state, 7);
	put_output(*state, 7, 2);
	put(*state, FAKE_RECORD(PERF_RECORD_LOST, 0, 0, 1, PAIR(1, 7), 12));
	put_sample(*state, 7, 13);
	expect(*state, 100, "lost 0 ");
}

static uint64_t step(struct bench *bench, uint64_t periods)
{
	return shortfall_step(&bench->reader.output->shortfall, periods * PERIOD,
			      merge_sum_unread(bench->merge, &bench->reader), SHORTFALL_CLOCK, 0);
}

static void test_samples_in_the_ring_are_not_dropped(void **state)
{
	assert_int_equal(step(*state, 50), 0);
	for (int i = 0; i < 3; i++) {
		put_output(*state, 7, 1);
		put_sample(*state, 7, 10 + i);
	}
	expect(*state, 11, "1 ");
	assert_int_equal(step(*state, 53), 0);
	put_sample(*state, 7, 20);
	expect(*state, 100, "1 1 0 ");
	assert_int_equal(step(*state, 59), 5);
}

static uint64_t missing(uint64_t samples, uint64_t longest, enum shortfall_kind kind,
			uint64_t slack)
{
	struct shortfall shortfall = { { samples, samples * PERIOD, longest }, .comparable = true };

	return shortfall_step(&shortfall, UINT64_C(1000) * PERIOD, (struct period_sum){}, kind,
			      slack);
}

TEST(test_only_a_clear_shortfall_counts)
{
	assert_int_equal(missing(800, PERIOD, SHORTFALL_CLOCK, 4), 200);
	assert_int_equal(missing(980, PERIOD, SHORTFALL_CLOCK, 4), 0);
	assert_int_equal(missing(1002, PERIOD, SHORTFALL_CLOCK, 4), 0);
	assert_int_equal(missing(800, PERIOD, SHORTFALL_CLOCK, 200), 0);
	assert_int_equal(missing(800, UINT64_C(100) * PERIOD, SHORTFALL_COUNTER, 4), 0);
}

/* 600 samples where the clock has counted 1000 periods. Every third is late. */
static uint64_t missing_when_late_by(uint64_t delay)
{
	struct shortfall shortfall = { .comparable = true };
	struct record sample = { .tid = 7, .sample.weight = PERIOD };

	for (int i = 0; i < 600; i++) {
		sample.time += PERIOD + (i % 3 == 1 ? delay : 0);
		shortfall_add_sample(&shortfall, &sample);
	}
	return shortfall_step(&shortfall, UINT64_C(1000) * PERIOD, (struct period_sum){},
			      SHORTFALL_SWITCHED_CLOCK, 4);
}

TEST(test_switches_are_not_taken_for_drops)
{
	assert_int_equal(missing_when_late_by(PERIOD + 10), 200);
	assert_int_equal(missing_when_late_by(PERIOD + 300), 0);
	assert_int_equal(missing_when_late_by(UINT64_C(50) * PERIOD), 0);
	assert_int_equal(missing_when_late_by(0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_output_goes_to_the_next_sample, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_output_waits_for_its_sample, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_output_goes_to_no_other_sample, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_samples_in_the_ring_are_not_dropped, set_up,
						tear_down),
		cmocka_unit_test(test_only_a_clear_shortfall_counts),
		cmocka_unit_test(test_switches_are_not_taken_for_drops),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
