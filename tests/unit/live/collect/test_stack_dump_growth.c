/* The policy of the growing dump, on made-up loads. */
#include "config/settings.h"
#include "live/collect/stack_dump_growth.h"
#include "tests/unit/support/unit.h"

#define STEP (100 * NSEC_PER_MSEC)

static const struct dump_levels slowing = {
	{ { 8192, 1, 1000 }, { 32768, 4, 250 }, { 65528, 8, 125 } }, 3
};
static const struct dump_levels steady = {
	{ { 8192, 1, 1000 }, { 32768, 1, 1000 }, { 65528, 1, 1000 } }, 3
};

/* Four busy CPUs. */
struct load {
	unsigned int cut[DUMP_LEVELS_MAX]; /* percent, at each level */
	unsigned int lost[DUMP_LEVELS_MAX];
	unsigned int exits;	  /* a step */
	unsigned int occurrences; /* a step */
	bool backlog;
};

struct run {
	struct dump_growth growth;
	struct dump_counts totals;
	uint64_t now;
	unsigned int steps[DUMP_LEVELS_MAX]; /* spent at each level */
};

static struct run start(const struct dump_levels *dump_levels)
{
	struct run run = { .now = NSEC_PER_SEC };

	dump_growth_init(&run.growth, dump_levels, run.now);
	return run;
}

static unsigned int play(struct run *run, unsigned int steps, struct load load)
{
	while (steps--) {
		unsigned int level = run->growth.level;
		uint64_t stacks = 400 / run->growth.dump_levels->levels[level].slowdown;
		bool moved;

		run->totals.ticks += 400;
		run->totals.stacks += stacks;
		run->totals.cut += stacks * load.cut[level] / 100;
		run->totals.lost += stacks * load.lost[level] / 100;
		run->totals.occurrences += load.occurrences;
		run->totals.exits += load.exits;
		run->steps[level]++;
		run->now += STEP;
		moved = dump_growth_step(&run->growth, &run->totals, load.backlog, run->now);
		assert_int_equal(moved, run->growth.level != level);
	}
	return run->growth.level;
}

TEST(frequent_occurrences_keep_the_small_dump)
{
	struct run run = start(&steady);

	assert_int_equal(play(&run, 50, (struct load){ .cut = { 100 }, .occurrences = 200 }), 0);
	assert_false(dump_growth_can_grow(&run.growth));
	run = start(&steady);
	assert_int_equal(play(&run, 50, (struct load){ .cut = { 100 }, .occurrences = 50 }), 1);
}

TEST(it_climbs_as_far_as_needed)
{
	struct run run = start(&slowing);

	assert_int_equal(play(&run, 50, (struct load){ .cut = { 100 } }), 1);
	assert_true(dump_growth_can_grow(&run.growth));
	run = start(&slowing);
	assert_int_equal(play(&run, 10, (struct load){ .cut = { 100, 50, 50 } }), 2);
	assert_false(dump_growth_can_grow(&run.growth));
}

TEST(one_odd_process_changes_nothing)
{
	struct run run = start(&slowing);

	play(&run, 6000, (struct load){ .cut = { 4, 4, 4 } });
	assert_int_equal(run.steps[0], 6000);
}

static bool add_stacks(struct run *run, uint64_t stacks, uint64_t cut_in_vm)
{
	run->totals.stacks += stacks;
	run->totals.cut += cut_in_vm;
	run->totals.cut_in_vm += cut_in_vm;
	run->now += STEP;
	return dump_growth_step(&run->growth, &run->totals, false, run->now);
}

TEST(a_virtual_machine_does_not_wait_for_evidence)
{
	struct run run = start(&slowing);

	assert_true(add_stacks(&run, 100, 2));
	run = start(&slowing);
	for (int i = 0; i < 30; i++)
		assert_false(add_stacks(&run, 1, i == 9));
	assert_true(add_stacks(&run, 1, 1));
}

TEST(rare_cuts_of_a_virtual_machine_change_nothing)
{
	struct run run = start(&slowing);

	for (int i = 0; i < 6000; i++)
		assert_false(add_stacks(&run, 100, i % 2));
	for (int i = 0; i < 20 && !run.growth.level; i++)
		add_stacks(&run, 100, 1);
	assert_int_equal(run.growth.level, 1);
	for (int i = 0; i < 140; i++)
		assert_false(add_stacks(&run, 100, i % 2));
}

TEST(no_smaller_dump_is_tried_while_it_would_cut_a_virtual_machine)
{
	struct run run = start(&slowing);

	assert_true(add_stacks(&run, 100, 20));
	for (int i = 0; i < 6000; i++) {
		run.totals.deep_in_vm += 5;
		assert_false(add_stacks(&run, 25, 0));
	}
	assert_int_equal(play(&run, 140, (struct load){ 0 }), 1);
	assert_int_equal(play(&run, 30, (struct load){ 0 }), 0);
}

TEST(a_quiet_past_does_not_delay_it)
{
	struct run run = start(&slowing);

	play(&run, 6000, (struct load){ 0 });
	assert_int_equal(play(&run, 5, (struct load){ .cut = { 100 } }), 1);
}

TEST(late_samples_of_the_former_level_do_not_count)
{
	struct run run = start(&slowing);

	assert_int_equal(play(&run, 3, (struct load){ .cut = { 100 } }), 1);
	play(&run, 10, (struct load){ .cut = { 100, 100 }, .backlog = true });
	assert_int_equal(play(&run, 50, (struct load){ .cut = { 100 } }), 1);
}

TEST(tries_cost_little_and_end_at_the_bottom)
{
	struct run run = start(&slowing);

	play(&run, 36000, (struct load){ .cut = { 100, 100 } });
	assert_true(run.steps[2] > 36000 * 0.99);
	assert_int_equal(play(&run, 1400, (struct load){ 0 }), 0);
}

TEST(short_tasks_keep_the_rate)
{
	const struct load brief = { .cut = { 100 }, .exits = 100 };
	struct run run = start(&slowing);

	play(&run, 100, brief);
	assert_int_equal(run.steps[0], 100);
	assert_false(dump_growth_can_grow(&run.growth));
	assert_int_equal(play(&run, 30, (struct load){ .cut = { 100 } }), 1);
	assert_int_equal(play(&run, 20, brief), 0);

	run = start(&steady);
	assert_int_equal(play(&run, 10, brief), 1);
}

TEST(a_level_that_loses_samples_is_left)
{
	struct run run = start(&steady);

	play(&run, 6000, (struct load){ .cut = { 100, 100 }, .lost = { 0, 0, 30 } });
	assert_in_range(run.steps[2], 1, 60);
	assert_true(run.steps[1] > 5800);
}

TEST(a_lone_level_stays)
{
	struct run run =
		start(&(struct dump_levels){ .count = 1, .levels = { { 8192, 1, 1000 } } });

	assert_int_equal(play(&run, 600, (struct load){ .cut = { 100 }, .lost = { 50 } }), 0);
	assert_false(dump_growth_can_grow(&run.growth));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frequent_occurrences_keep_the_small_dump),
		cmocka_unit_test(it_climbs_as_far_as_needed),
		cmocka_unit_test(one_odd_process_changes_nothing),
		cmocka_unit_test(a_virtual_machine_does_not_wait_for_evidence),
		cmocka_unit_test(rare_cuts_of_a_virtual_machine_change_nothing),
		cmocka_unit_test(no_smaller_dump_is_tried_while_it_would_cut_a_virtual_machine),
		cmocka_unit_test(a_quiet_past_does_not_delay_it),
		cmocka_unit_test(late_samples_of_the_former_level_do_not_count),
		cmocka_unit_test(tries_cost_little_and_end_at_the_bottom),
		cmocka_unit_test(short_tasks_keep_the_rate),
		cmocka_unit_test(a_level_that_loses_samples_is_left),
		cmocka_unit_test(a_lone_level_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
