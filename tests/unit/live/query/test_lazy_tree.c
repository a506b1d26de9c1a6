/* A lazy tree that is opened all the way is the call tree of the same stacks. */
#include <inttypes.h>

#include "live/query/diff.h"
#include "live/query/lazy_tree.h"
#include "live/query/row_trees.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID
#define FUNCTIONS 4
#define DEPTH_MAX 9
#define SECONDS 4

/* So few functions make stacks recurse, repeat, and end within others. Threads share them. */
static void play(struct playback *playback)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	playback_exec(playback, PID, "a");
	playback_exec(playback, PID + 1, "b");
	playback_fork(playback, PID, PID + 2, PID);
	for (int i = 1; i <= SECONDS * 500; i++) {
		const int32_t tid = PID + g_rand_int_range(random, 0, 3);
		const uint32_t depth = g_rand_int_range(random, 1, DEPTH_MAX + 1);
		uint32_t functions[DEPTH_MAX];

		for (uint32_t j = 0; j < depth; j++)
			functions[j] = g_rand_int_range(random, 0, FUNCTIONS);
		playback_sample(playback, tid == PID + 1 ? tid : PID, tid, i, functions, depth);
		if (i % 500 == 0)
			playback_seal(playback, false);
	}
}

static void describe(GString *text, const struct call_tree *tree, uint32_t node)
{
	if (!call_tree_total(tree, node, SIDE_NOW)->weight &&
	    !call_tree_total(tree, node, SIDE_BEFORE)->weight)
		return;
	g_string_append_printf(text, "(%s", call_tree_location(tree, node)->symbol);
	for (enum call_side side = 0; side < SIDE_COUNT; side++)
		g_string_append_printf(text, " %" PRIu64 " %" PRIu64 " %" PRIu64,
				       call_tree_total(tree, node, side)->samples,
				       call_tree_total(tree, node, side)->weight,
				       call_tree_matched(tree, node)
					       ? call_tree_self(tree, node, side)->weight
					       : 0);
	for (uint32_t child = call_tree_first_child(tree, node); child;
	     child = call_tree_next_sibling(tree, child))
		describe(text, tree, child);
	g_string_append_c(text, ')');
}

static void expect_same(const struct call_tree *one, uint32_t top, const struct call_tree *other,
			uint32_t other_top)
{
	g_autoptr(GString) got = g_string_new(NULL);
	g_autoptr(GString) expected = g_string_new(NULL);

	describe(got, one, top);
	describe(expected, other, other_top);
	assert_true(expected->len > 0);
	assert_true(g_string_equal(got, expected));
}

static struct call_tree *tree_of(struct playback *playback, const struct query *query)
{
	struct call_tree *tree = call_tree_new(CALLS_JOIN_INLINED | CALLS_MARK_ENDS);

	call_tree_add(tree, playback->history, query);
	return tree;
}

/* Frees the upright one. */
static struct call_tree *invert(struct call_tree *upright)
{
	struct call_tree *tree = call_tree_new(CALLS_JOIN_INLINED);

	for (uint32_t end = CALL_ROOT + 1; end < upright->count; end++) {
		uint32_t node = CALL_ROOT;

		for (uint32_t at = end; at != CALL_ROOT; at = call_tree_parent(upright, at))
			node = call_tree_child(
				tree, node, call_tree_intern(tree, call_tree_location(upright, at)),
				false);
		call_tree_add_self(tree, node, SIDE_NOW, call_tree_self(upright, end, SIDE_NOW));
	}
	call_tree_free(upright);
	return tree;
}

static bool is_named(const struct location *location, const void *name)
{
	return !strcmp(location->symbol, name);
}

static void expect_whole_stacks(struct playback *playback, const struct query *query, int step,
				const char *search)
{
	struct stack_list *list = query_stack_list(playback->history, query, STACKS_UNDER_COMMANDS);
	struct call_tree *lazy = call_tree_new(CALLS_JOIN_INLINED);
	struct call_tree *eager = tree_of(playback, query);

	eager = step == INWARD ? eager : invert(eager);
	call_tree_sum(eager, CALLS_BY_WEIGHT, search ? is_named : NULL, search);
	lazy_tree_begin(lazy, step, CALLS_BY_WEIGHT);
	lazy_tree_set_list(lazy, list, &(struct call_copy){ .side = SIDE_NOW });
	stack_list_unref(list);
	lazy_tree_add_all(lazy, search ? is_named : NULL, search);
	assert_int_equal(lazy->count, 1);
	expect_same(lazy, CALL_ROOT, eager, CALL_ROOT);
	call_tree_free(eager);
	call_tree_free(lazy);
}

TEST(whole_stacks_agree_both_ways_and_under_any_filter)
{
	static const char *const searches[] = { NULL, "a_1", "a" };
	char *symbols[] = { "a_0", "b_2", NULL };
	struct query query = playback_query();

	play(*state);
	for (int filtered = 0; filtered < 2; filtered++) {
		for (size_t i = 0; i < G_N_ELEMENTS(searches); i++) {
			expect_whole_stacks(*state, &query, INWARD, searches[i]);
			expect_whole_stacks(*state, &query, OUTWARD, searches[i]);
		}
		query.filter.symbols = symbols;
	}
}

TEST(two_sides_agree_with_a_diff_of_trees)
{
	struct playback *playback = *state;
	struct query now = playback_query(), before = playback_query();
	struct stack_list *lists[SIDE_COUNT];
	struct call_tree *trees[SIDE_COUNT], *eager, *lazy;
	struct diff diff = {};
	double matched;

	play(playback);
	/* Of this stack, the earlier ones have only the outermost frame. */
	playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(9, 9, 9, 9, 1));
	playback_seal(playback, false);
	now.from = before.to = playback->time - NSEC_PER_SEC;
	for (enum call_side side = 0; side < SIDE_COUNT; side++) {
		const struct query *query = side == SIDE_NOW ? &now : &before;

		trees[side] = tree_of(playback, query);
		lists[side] = query_stack_list(playback->history, query, STACKS_UNDER_COMMANDS);
	}
	eager = diff_trees(&diff, trees[SIDE_NOW], trees[SIDE_BEFORE]);
	matched = diff.matched;
	lazy = diff_lazy_tree(&diff, lists[SIDE_NOW], lists[SIDE_BEFORE], INWARD, CALLS_BY_NAME);
	lazy_tree_add_all(lazy, NULL, NULL);
	expect_same(lazy, CALL_ROOT, eager, CALL_ROOT);

	diff_match_stacks(&diff, lists[SIDE_NOW], lists[SIDE_BEFORE]);
	assert_true(diff.matched == matched && matched == 1.0 / 5);
	diff_match_stacks(&diff, lists[SIDE_BEFORE], lists[SIDE_BEFORE]);
	assert_true(diff.matched >= MATCHED_MIN);
	for (enum call_side side = 0; side < SIDE_COUNT; side++) {
		stack_list_unref(lists[side]);
		call_tree_free(trees[side]);
	}
	call_tree_free(lazy);
	call_tree_free(eager);
}

TEST(a_row_has_the_same_tree_alone_and_above_a_threshold)
{
	struct playback *playback = *state;
	struct query query = playback_query();
	struct table *table;

	play(playback);
	table = query_table(playback->history, &query);
	for (enum tree_direction way = TREE_CALLERS; way <= TREE_INNER_CALLEES; way++) {
		const struct row *middle = &table->rows[table->count / 2];
		struct row_trees *all =
			query_row_trees(playback->history, &query, way, table->rows, table->count);
		struct row_trees *heavy = row_trees_new(way);

		heavy->threshold = 100.0 * (double)middle->children / (double)table->totals.weight;
		row_trees_add(heavy, playback->history, &query);
		assert_true(!row_trees_finish(heavy, table->rows, table->count, &table->totals));
		for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
			struct row_trees *alone =
				query_row_trees(playback->history, &query, way, row, 1);
			const uint32_t top = row_trees_top(all, row);

			expect_same(alone->calls, row_trees_top(alone, row), all->calls, top);
			if (row->children >= middle->children)
				expect_same(heavy->calls, row_trees_top(heavy, row), all->calls,
					    top);
			row_trees_free(alone);
		}
		row_trees_free(heavy);
		row_trees_free(all);
	}
	table_free(table);
}

TEST(rows_get_the_same_trees_whether_listed_or_merged)
{
	struct playback *playback = *state;
	struct query query = playback_query();
	struct table *table;

	play(playback);
	table = query_table(playback->history, &query);
	for (enum tree_direction way = TREE_SELF_CALLERS; way <= TREE_INNER_CALLEES; way++) {
		struct row_trees *listed = row_trees_new(way), *merged = row_trees_new(way);

		for (uint64_t second = 0; second < SECONDS; second++) {
			query.from = playback->time - (SECONDS - second) * NSEC_PER_SEC;
			query.to = query.from + NSEC_PER_SEC;
			row_trees_add(listed, playback->history, &query);
			row_trees_add(merged, playback->history, &query);
			if (second == 1)
				row_trees_merge(merged, table->rows, table->count);
		}
		assert_true(!row_trees_finish(listed, table->rows, table->count, &table->totals));
		assert_true(!row_trees_finish(merged, table->rows, table->count, &table->totals));
		assert_true(listed->calls->lazy && !merged->calls->lazy);
		for (const struct row *row = table->rows; row < table->rows + table->count; row++)
			expect_same(listed->calls, row_trees_top(listed, row), merged->calls,
				    row_trees_top(merged, row));
		row_trees_free(merged);
		row_trees_free(listed);
	}
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(whole_stacks_agree_both_ways_and_under_any_filter),
		PLAYBACK_TEST(two_sides_agree_with_a_diff_of_trees),
		PLAYBACK_TEST(rows_get_the_same_trees_whether_listed_or_merged),
		PLAYBACK_TEST(a_row_has_the_same_tree_alone_and_above_a_threshold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
