/* Many rings as one stream: order, bounds of a pass, damage and losses. */
#include "mmap_ring/ring/merge_rings.h"
#include "tests/unit/support/fake_ring.h"
#include "tests/unit/support/unit.h"

#define RINGS 37
#define RING_SIZE 1024
#define INTERVAL 100
#define TICK 1000

struct bench {
	struct ring_reader sources[RINGS];
	struct merge *merge;
	GArray *records;
	uint64_t next; /* the time that the next sample must have */
};

static int set_up(void **state)
{
	struct bench *bench = *state = g_new0(struct bench, 1);
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
	};

	for (unsigned int i = 0; i < RINGS; i++) {
		struct perf_event_mmap_page *page = fake_ring_new(RING_SIZE);

		bench->sources[i] = (struct ring_reader){
			.ring = { page, (uint8_t *)page + page->data_offset, .size = RING_SIZE },
			.layout = decode_layout(&attr, 127),
			.losses = { .interval = INTERVAL, .tick = TICK },
			.loss = RECORD_LOST_SAMPLES,
			.cpu = i,
		};
	}
	bench->merge = merge_new(bench->sources, RINGS);
	bench->records = g_array_new(false, false, sizeof(struct record));
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	for (unsigned int i = 0; i < RINGS; i++)
		g_free(bench->sources[i].ring.control);
	merge_free(bench->merge);
	g_array_unref(bench->records);
	g_free(bench);
	return 0;
}

static void put(struct bench *bench, unsigned int ring, const uint64_t *record)
{
	assert_true(fake_ring_write(bench->sources[ring].ring.control, record));
}

/* Its size and its contents follow from its time. */
static bool put_sample(struct bench *bench, unsigned int ring, uint64_t time)
{
	uint64_t frames = time % 23;
	uint64_t words[32] = { HEADER(PERF_RECORD_SAMPLE, 0, 8 * (4 + frames)), time, 1 + frames,
			       PERF_CONTEXT_USER };

	for (uint64_t i = 0; i < frames; i++)
		words[4 + i] = time + i;
	return fake_ring_write(bench->sources[ring].ring.control, words);
}

static void check_sample(void *context, const struct record *record)
{
	const struct address_chain *chain = &record->sample.user_chain;
	struct bench *bench = context;

	assert_int_equal(record->kind, RECORD_SAMPLE);
	assert_int_equal(record->time, bench->next++);
	assert_int_equal(chain->count, record->time % 23);
	for (uint32_t i = 0; i < chain->count; i++)
		assert_int_equal(chain->addresses[i], record->time + i);
}

static const struct record *drain(struct bench *bench, unsigned int expected)
{
	g_array_set_size(bench->records, 0);
	merge_drain(bench->merge, UINT64_MAX, fake_ring_collect, bench->records);
	assert_int_equal(bench->records->len, expected);
	return (const struct record *)bench->records->data;
}

TEST(every_sample_comes_once_whole_and_in_order)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct bench *bench = *state;
	uint64_t time = bench->next = 1;

	for (int pass = 0; pass < 5000; pass++) {
		int busy = g_rand_int_range(random, 1, RINGS + 1);
		uint64_t until;

		for (int left = g_rand_int_range(random, 0, 200); left; left--)
			time += put_sample(bench, g_rand_int_range(random, 0, busy), time);
		until = g_rand_int_range(random, bench->next, time + 1);
		merge_drain(bench->merge, until, check_sample, bench);
		assert_int_equal(bench->next, until);
	}
	assert_true(bench->sources[RINGS - 1].ring.tail > RING_SIZE);
}

static void refill(void *context, const struct record *record)
{
	struct bench *bench = context;

	assert_true(put_sample(bench, 0, record->time + 1));
	bench->next++;
}

TEST(a_busy_ring_cannot_prolong_a_pass)
{
	struct bench *bench = *state;

	put_sample(bench, 0, 1);
	merge_drain(bench->merge, UINT64_MAX, refill, bench);
	assert_int_equal(bench->next, 1);
}

TEST(time_never_goes_back_and_ties_go_to_the_earlier_ring)
{
	struct bench *bench = *state;
	const struct record *records;

	put_sample(bench, 5, 20);
	put_sample(bench, 5, 19);
	put_sample(bench, 2, 20);
	records = drain(bench, 3);
	assert_int_equal(records[0].cpu, 2);
	assert_int_equal(records[2].time, 20);
}

/* The ring's end falls on every word of the record in turn. */
TEST(stale_bytes_after_a_ksymbols_trailer_are_not_its_time)
{
	struct bench *bench = *state;

	for (uint64_t time = 1; time <= RING_SIZE / 8; time++) {
		const struct record *records;

		g_array_set_size(bench->records, 0);
		put(bench, 0,
		    FAKE_RECORD(PERF_RECORD_KSYMBOL, 0, 0xf000, PAIR(64, 1), 0x6161616161616161, 0,
				time, UINT64_MAX - 1, UINT64_MAX - 1, UINT64_MAX - 1));
		merge_drain(bench->merge, time, fake_ring_collect, bench->records);
		assert_int_equal(bench->records->len, 0);
		records = drain(bench, 1);
		assert_int_equal(records[0].kind, RECORD_KSYMBOL);
		assert_int_equal(records[0].time, time);
	}
}

TEST(damage_is_counted_as_loss_and_the_ring_recovers)
{
	static const uint16_t bad_sizes[] = { 0, 4, 20, 512 };
	struct bench *bench = *state;
	const struct record *records;

	put(bench, 0, FAKE_RECORD(PERF_RECORD_SAMPLE, 0, 1, 1000));
	put_sample(bench, 0, 2);
	records = drain(bench, 2);
	assert_true(records[0].kind == RECORD_LOST_SAMPLES && records[0].count == 1);
	assert_int_equal(records[1].kind, RECORD_SAMPLE);

	for (size_t i = 0; i < G_N_ELEMENTS(bad_sizes); i++) {
		uint64_t words[4] = { HEADER(PERF_RECORD_SAMPLE, 0, bad_sizes[i]) };

		fake_ring_write_bytes(bench->sources[0].ring.control, words, sizeof(words));
		assert_int_equal(drain(bench, 1)->kind, RECORD_LOST_SAMPLES);
		put_sample(bench, 0, 3 + i);
		assert_int_equal(drain(bench, 1)->kind, RECORD_SAMPLE);
	}
}

TEST(samples_that_the_hardware_lost_are_apart_from_overflows)
{
	struct bench *bench = *state;

	put(bench, 0, FAKE_RECORD(PERF_RECORD_LOST_SAMPLES, 0, 4, 1));
	assert_int_equal(drain(bench, 1)->count, 4);
	merge_count_losses(bench->merge, &bench->sources[0], 3, fake_ring_collect, bench->records);
	assert_int_equal(g_array_index(bench->records, struct record, 1).count, 3);
	put(bench, 0, FAKE_RECORD(PERF_RECORD_LOST, 0, 1, 3, 2));
	drain(bench, 0);
}

static void throttle(struct bench *bench, uint64_t from, uint64_t to, uint64_t resumed_event)
{
	put(bench, 0, FAKE_RECORD(PERF_RECORD_THROTTLE, 0, from, 1, 8, from));
	put(bench, 0, FAKE_RECORD(PERF_RECORD_UNTHROTTLE, 0, to, 1, resumed_event, to));
}

TEST(throttling_costs_the_samples_of_its_time_up_to_a_tick)
{
	struct bench *bench = *state;
	const struct record *record;

	throttle(bench, 1000, 1250, 8);
	record = drain(bench, 1);
	assert_true(record->kind == RECORD_THROTTLED && record->count == 2);
	throttle(bench, 2000, 2050, 8);
	assert_int_equal(drain(bench, 1)->count, 1);
	throttle(bench, 3000, 900000, 8);
	assert_int_equal(drain(bench, 1)->count, TICK / INTERVAL);
	throttle(bench, 901000, 901500, 9);
	drain(bench, 0);
}

#define ON_RINGS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_RINGS(every_sample_comes_once_whole_and_in_order),
		ON_RINGS(a_busy_ring_cannot_prolong_a_pass),
		ON_RINGS(time_never_goes_back_and_ties_go_to_the_earlier_ring),
		ON_RINGS(stale_bytes_after_a_ksymbols_trailer_are_not_its_time),
		ON_RINGS(damage_is_counted_as_loss_and_the_ring_recovers),
		ON_RINGS(samples_that_the_hardware_lost_are_apart_from_overflows),
		ON_RINGS(throttling_costs_the_samples_of_its_time_up_to_a_tick),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
