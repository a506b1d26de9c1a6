/* Seeded, random machines, through the rings, collector, history and queries, against the truth. */
#include "live/query/call_tree.h"
#include "tests/unit/support/fake_machine.h"
#include "tests/unit/support/unit.h"

#define STEPS 4000
#define ROOMY (64 << 10)
#define SMALL_HISTORY (12 << 10)

struct scenario {
	struct machine_rules rules;
	uint32_t seeds;
	uint64_t history_size; /* 0: enough */
	bool screen;	       /* nothing is reported until the end, and old slices go */
	bool names_unsure;     /* the records do not tell the whole story in order */
};

struct run {
	const struct scenario *scenario;
	struct playback *playback;
	struct fake_machine *machine;
	struct merge *merge;
	uint64_t reported;

	/* Of all reports. */
	struct totals shown;
	uint64_t unnamed;

	/* Proof that the scenario came to pass. */
	uint64_t parked;
	uint64_t dropped;
	uint64_t dropped_tracking;
};

static void handle(void *context, const struct record *record)
{
	struct collector *collector = context;

	collector->pipeline.now = record->time;
	collector_handle(collector, record);
}

static void read_counters(struct run *run)
{
	for (unsigned int i = 0; i < MACHINE_RINGS; i++)
		merge_count_losses(run->merge, &run->machine->readers[i], run->machine->dropped[i],
				   handle, run->playback->collector);
}

static void drain(struct run *run, uint64_t until)
{
	struct collector *collector = run->playback->collector;

	while (collector_slice_end(collector) <= until) {
		merge_drain(run->merge, collector_slice_end(collector), handle, collector);
		if (!machine_pick(run->machine, 2))
			read_counters(run);
		playback_seal(run->playback, !machine_pick(run->machine, 3));
	}
	merge_drain(run->merge, until, handle, collector);
	run->parked += collector->pipeline.parked.length;
}

/* A row takes its weight from the truth, which has to have that much under its name. */
static void check_row(struct run *run, const struct row *row)
{
	char *key = g_strjoin(" ", row->values[SORT_COMM], row->values[SORT_SYMBOL], NULL);
	uint64_t truth = GPOINTER_TO_SIZE(g_hash_table_lookup(run->machine->weights, key));

	if (strchr(key, '[') || run->scenario->names_unsure)
		run->unnamed += row->self;
	else if (row->self > truth)
		fail_msg("%s has weight that it never took", key);
	else
		truth -= row->self;
	g_hash_table_insert(run->machine->weights, key, GSIZE_TO_POINTER(truth));
}

static void report(struct run *run)
{
	struct history *history = run->playback->history;
	const struct slice *newest = g_queue_peek_tail(&history->slices);
	struct query query = playback_query();
	struct call_tree *stacks = call_tree_new(0);
	uint64_t in_rows = 0, in_stacks = 0, samples = 0;
	struct table *table;

	query.from = run->reported;
	query.to = run->reported = newest ? newest->end : 0;
	table = query_table(history, &query);
	for (size_t i = 0; i < table->count; i++) {
		check_row(run, &table->rows[i]);
		in_rows += table->rows[i].self;
		samples += table->rows[i].samples;
		assert_in_range(table->rows[i].children, table->rows[i].self, table->totals.weight);
	}
	call_tree_add(stacks, history, &query);
	for (uint32_t i = CALL_ROOT; i < stacks->count; i++)
		in_stacks += call_tree_self(stacks, i, SIDE_NOW)->weight;
	assert_int_equal(in_rows, table->totals.weight);
	assert_int_equal(in_stacks, table->totals.weight);
	assert_int_equal(samples, table->totals.samples);

	run->shown.weight += table->totals.weight;
	run->shown.samples += table->totals.samples;
	run->shown.lost += table->totals.lost;
	run->shown.lost_tracking += table->totals.lost_tracking;
	call_tree_free(stacks);
	table_free(table);
	history_forget(history, run->reported);
}

/* The collector wakes at odd times, and the reader of the reports even more so. */
static void step(struct run *run)
{
	struct collector *collector = run->playback->collector;
	struct fake_machine *machine = run->machine;

	machine_step(machine);
	if (!machine_pick(machine, 30))
		drain(run, machine->time - machine_pick(machine, 20 * NSEC_PER_MSEC));
	if (!machine_pick(machine, 400))
		interner_next_epoch(&collector->pipeline.interner);
	if (machine->rules.preexisting && !machine_pick(machine, 100)) {
		drain(run, ++machine->time);
		machine_snapshot(machine, &collector->tasks,
				 machine_pick(machine, MACHINE_PROCESSES));
		pipeline_retry(&collector->pipeline, NULL);
	}
	if (!run->scenario->screen &&
	    !machine_pick(machine, run->scenario->history_size ? 3000 : 700))
		report(run);
}

static void finish(struct run *run)
{
	drain(run, run->machine->time + run->machine->rules.disorder + 1);
	read_counters(run);
	playback_seal(run->playback, true);
	for (unsigned int i = 0; i < MACHINE_RINGS; i++) {
		assert_int_equal(ring_unread(&run->machine->readers[i].ring), 0);
		*(i < MACHINE_CPUS ? &run->dropped : &run->dropped_tracking) +=
			run->machine->dropped[i];
	}
}

static uint64_t samples_before_history(const struct run *run)
{
	const struct slice *oldest = g_queue_peek_head(&run->playback->history->slices);
	const GArray *times = run->machine->times;
	uint64_t count = 0;

	while (count < times->len && g_array_index(times, uint64_t, count) < oldest->start)
		count++;
	return count;
}

static void check_sums(const struct run *run, uint64_t forgotten)
{
	uint64_t evicted = run->shown.lost - run->dropped + forgotten;

	assert_int_equal(run->machine->samples, run->shown.samples + run->shown.lost + forgotten);
	assert_int_equal(run->machine->weight, run->shown.weight + run->machine->dropped_weight +
						       evicted * MACHINE_PERIOD);
	assert_int_equal(run->shown.lost_tracking, run->dropped_tracking);
	assert_int_equal(evicted > 0, run->scenario->history_size > 0);
}

static void play(const struct scenario *scenario, void (*check)(const struct run *run))
{
	for (uint32_t seed = 0; seed < scenario->seeds; seed++) {
		struct run run = { .scenario = scenario };
		uint64_t forgotten;

		playback_set_up((void **)&run.playback);
		run.playback->settings.output.batch = !scenario->screen;
		run.playback->settings.time.history_size = scenario->history_size ?: UINT32_MAX;
		run.machine = machine_new(run.playback, scenario->rules, seed);
		run.merge = merge_new(run.machine->readers, MACHINE_RINGS);
		for (int i = 0; i < STEPS; i++)
			step(&run);
		finish(&run);
		forgotten = scenario->screen ? samples_before_history(&run) : 0;
		report(&run);
		check_sums(&run, forgotten);
		check(&run);
		merge_free(run.merge);
		machine_free(run.machine);
		playback_tear_down((void **)&run.playback);
	}
}

static void all_is_named(const struct run *run)
{
	assert_int_equal(run->unnamed, 0);
}

static void rings_overflowed(const struct run *run)
{
	assert_true(run->dropped > 0);
	assert_true(run->machine->readers[0].ring.tail > 10 * run->machine->rules.sample_ring);
	all_is_named(run);
}

static void samples_waited(const struct run *run)
{
	assert_true(run->parked > 0);
	assert_in_range(run->unnamed, 1, run->shown.weight / 2);
}

static void records_were_lost(const struct run *run)
{
	assert_true(run->dropped > 0 && run->dropped_tracking > 0 && run->parked > 0);
}

TEST(each_name_gets_its_weight_through_maps_forks_execs_and_overflows)
{
	play(&(struct scenario){ { 1024, .tracking_ring = ROOMY }, .seeds = 4 }, rings_overflowed);
}

TEST(a_parked_sample_gets_the_name_of_its_moment_or_none)
{
	play(&(struct scenario){ { ROOMY, ROOMY, .preexisting = true }, .seeds = 8 },
	     samples_waited);
}

TEST(weight_survives_any_order_and_lost_records)
{
	play(&(struct scenario){ { 1024, 256, .disorder = 50 * NSEC_PER_MSEC, .preexisting = true },
				 .seeds = 4,
				 .names_unsure = true },
	     records_were_lost);
}

TEST(what_a_stalled_report_evicts_is_counted_as_lost)
{
	play(&(struct scenario){ { 1024, ROOMY, .fixed_period = true },
				 .seeds = 2,
				 .history_size = SMALL_HISTORY },
	     rings_overflowed);
}

TEST(what_the_screen_still_holds_is_exact)
{
	play(&(struct scenario){ { ROOMY, ROOMY, .fixed_period = true },
				 .seeds = 2,
				 .history_size = 8 * SMALL_HISTORY,
				 .screen = true },
	     all_is_named);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_name_gets_its_weight_through_maps_forks_execs_and_overflows),
		cmocka_unit_test(a_parked_sample_gets_the_name_of_its_moment_or_none),
		cmocka_unit_test(weight_survives_any_order_and_lost_records),
		cmocka_unit_test(what_a_stalled_report_evicts_is_counted_as_lost),
		cmocka_unit_test(what_the_screen_still_holds_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
