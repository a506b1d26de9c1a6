/* Steps stay exact at every bound. Function k is innermost only in the seconds that k tells. */
#include "live/query/call_tree.h"
#include "live/query/time_steps.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID
#define SECONDS 1500
#define STACKS 20 /* in each second */
#define LEAVES 7
#define FIRST_CALLER 100

static uint64_t weight_in(size_t second)
{
	return 1 + second % 13;
}

/* Each stack has two callers, picked from so many. */
static void play(struct playback *playback, int callers)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	playback_exec(playback, PID, "web");
	for (size_t second = 0; second < SECONDS; second++) {
		for (int i = 0; i < STACKS; i++) {
			const uint32_t stack[] = {
				second % LEAVES,
				FIRST_CALLER + g_rand_int_range(random, 0, callers),
				FIRST_CALLER + g_rand_int_range(random, 0, callers),
			};

			playback_sample(playback, PID, PID, weight_in(second), stack, 3);
		}
		playback_seal(playback, false);
	}
}

static size_t second_at(int64_t wall_time)
{
	return (wall_time - PLAYBACK_WALL_TIME) / G_USEC_PER_SEC - 1;
}

/* In pieces, as batch does. */
static void add_all(struct call_tree *tree, struct playback *playback)
{
	struct query query = playback_query();

	for (query.to = 0; query.to <= (SECONDS + 1) * NSEC_PER_SEC;) {
		query.from = query.to;
		query.to += 37 * NSEC_PER_SEC;
		call_tree_add(tree, playback->history, &query);
	}
}

/* Returns how many selves the steps have. */
static size_t expect_exact(struct call_tree *tree)
{
	g_autofree uint64_t *sums = g_new0(uint64_t, tree->count);
	size_t second = 0, count = 0;

	time_steps_sort(tree->steps);
	for (size_t i = 0; i < tree->steps->list->len; i++) {
		const struct time_step *step = time_steps_at(tree->steps, i);
		uint64_t found[LEAVES] = {}, truth[LEAVES] = {}, whole = 0;
		uint32_t last = CALL_ROOT;

		assert_int_equal(second_at(step->start), second);
		for (; second < second_at(step->end); second++) {
			truth[second % LEAVES] += STACKS * weight_in(second);
			whole += STACKS * weight_in(second);
		}
		for (size_t j = 0; j < step->selves->len; j++, count++) {
			const struct step_self *self =
				&g_array_index(step->selves, struct step_self, j);
			const char *name = call_tree_location(tree, self->node)->symbol;
			size_t leaf = strtoul(name + strlen("web_"), NULL, 10);

			assert_in_range(self->node, last + 1, tree->count - 1);
			assert_in_range(leaf, 0, LEAVES - 1);
			found[leaf] += self->weight;
			sums[last = self->node] += self->weight;
		}
		assert_memory_equal(found, truth, sizeof(truth));
		assert_int_equal(step->weight, whole);
		assert_int_equal(step->shown, whole);
		assert_int_equal(step->span, (step->end - step->start) * NSEC_PER_USEC);
	}
	assert_int_equal(second, SECONDS);
	for (uint32_t node = CALL_ROOT; node < tree->count; node++)
		assert_int_equal(sums[node], call_tree_self(tree, node, SIDE_NOW)->weight);
	return count;
}

TEST(a_long_run_gets_longer_steps)
{
	struct call_tree *tree = call_tree_new(CALLS_STEPS);

	play(*state, 3);
	add_all(tree, *state);
	expect_exact(tree);
	assert_in_range(tree->steps->list->len, TIME_STEPS_MAX / 2, TIME_STEPS_MAX);
	call_tree_free(tree);
}

TEST(so_does_one_with_many_stacks_in_each_step)
{
	struct call_tree *tree = call_tree_new(CALLS_STEPS);

	tree->steps->repeats_max = 1000;
	play(*state, 5);
	add_all(tree, *state);
	assert_in_range(expect_exact(tree), 1000 / 2, 1000 + tree->count);
	assert_in_range(tree->steps->list->len, 2, 8);
	call_tree_free(tree);
}

TEST(steps_follow_their_nodes_through_pruning_and_copying)
{
	struct call_tree *tree = call_tree_new(CALLS_STEPS), *copy = call_tree_new(0);

	tree->limit = 2000;
	play(*state, 100);
	add_all(tree, *state);
	assert_true(call_tree_shortened(tree) > 0.5);
	expect_exact(tree);

	call_tree_add_name(copy, CALL_ROOT, FRAME_COMMAND, "other");
	call_tree_copy(copy, tree, &(struct call_copy){ SIDE_NOW });
	expect_exact(copy);
	call_tree_free(copy);
	call_tree_free(tree);
}

TEST(ranges_may_come_in_any_order_and_old_steps_can_go)
{
	struct playback *playback = *state;
	struct time_steps *steps = time_steps_new();
	struct query query = playback_query();
	const uint64_t firsts[] = { 101, 1, 11 };

	play(playback, 1);
	query.filter.symbols = (char *[]){ "web_1", NULL };
	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++) {
		query.from = firsts[i] * NSEC_PER_SEC;
		query.to = query.from + 10 * NSEC_PER_SEC;
		time_steps_add(steps, playback->history, &query);
	}
	assert_int_equal(steps->list->len, 30);
	for (size_t i = 0; i < steps->list->len; i++) {
		const struct time_step *step = time_steps_at(steps, i);
		const size_t second = i < 20 ? i : i + 80;

		assert_int_equal(second_at(step->start), second);
		assert_int_equal(time_steps_follows_gap(steps, i), i == 20);
		assert_int_equal(step->weight, STACKS * weight_in(second));
		assert_int_equal(step->shown, second % LEAVES == 1 ? step->weight : 0);
	}
	time_steps_forget(steps, time_steps_at(steps, 4)->end);
	assert_int_equal(second_at(time_steps_at(steps, 0)->start), 5);
	time_steps_free(steps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(a_long_run_gets_longer_steps),
		PLAYBACK_TEST(so_does_one_with_many_stacks_in_each_step),
		PLAYBACK_TEST(steps_follow_their_nodes_through_pruning_and_copying),
		PLAYBACK_TEST(ranges_may_come_in_any_order_and_old_steps_can_go),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
