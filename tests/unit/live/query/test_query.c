/* Tables and trees, on made-up records. */
#include <inttypes.h>

#include "live/query/long_report.h"
#include "tests/unit/support/playback.h"
#include "tests/unit/support/unit.h"

#define PID PLAYBACK_PID

static void play_recursion(struct playback *playback)
{
	playback_exec(playback, PID, "p");
	playback_sample(playback, PID, PID, 5, PLAYBACK_STACK(2, 1, 1, 1, 0));
	playback_sample(playback, PID, PID, 3, PLAYBACK_STACK(1, 1, 0));
	playback_seal(playback, false);
	playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(2, 0));
	playback_seal(playback, false);
}

static void expect_rows(struct playback *playback, const struct query *query, const char *expected)
{
	g_autofree char *rows = playback_rows(playback, query);

	assert_string_equal(rows, expected);
}

TEST(recursion_counts_once_and_ranges_are_exact)
{
	struct query query = playback_query();

	play_recursion(*state);
	expect_rows(*state, &query, "p p_2 6 6, p p_1 3 8, p p_0 0 9");
	query.to = 2 * NSEC_PER_SEC;
	expect_rows(*state, &query, "p p_2 5 5, p p_1 3 8, p p_0 0 8");
	query.from = query.to;
	query.to = UINT64_MAX;
	query.children = false;
	expect_rows(*state, &query, "p p_2 1 1");
}

TEST(a_filter_hides_rows_and_changes_no_figure)
{
	struct query query = playback_query();

	play_recursion(*state);
	query.filter.symbols = (char *[]){ "p_1", NULL };
	expect_rows(*state, &query, "p p_1 3 8");
	query.filter.comms = (char *[]){ "other", NULL };
	expect_rows(*state, &query, "");
}

static uint64_t weight_of(const struct call_tree *tree, uint32_t node)
{
	return call_tree_total(tree, node, SIDE_NOW)->weight;
}

static void describe(GString *text, const struct call_tree *tree, uint32_t node)
{
	const struct location *location = call_tree_location(tree, node);

	g_string_append_printf(text, "(%s %" PRIu64, location->dso ? location->symbol : "",
			       weight_of(tree, node));
	for (uint32_t child = call_tree_first_child(tree, node); child;
	     child = call_tree_next_sibling(tree, child))
		describe(text, tree, child);
	g_string_append_c(text, ')');
}

static void expect_tree(struct playback *playback, enum tree_direction direction, size_t row,
			const char *expected)
{
	struct query query = playback_query();
	struct table *table = query_table(playback->history, &query);
	g_autoptr(GString) text = g_string_new(NULL);
	struct row_trees *trees =
		query_row_trees(playback->history, &query, direction, &table->rows[row], 1);

	describe(text, trees->calls, row_trees_top(trees, &table->rows[row]));
	assert_string_equal(text->str, expected);
	row_trees_free(trees);
	table_free(table);
}

TEST(trees_lead_both_ways)
{
	play_recursion(*state);
	expect_tree(*state, TREE_SELF_CALLERS, 1, "( 3(p_1 3(p_0 3)))");
	expect_tree(*state, TREE_SELF_PATHS, 1, "( 3(p_0 3(p_1 3(p_1 3))))");
	expect_tree(*state, TREE_CALLERS, 1, "( 8(p_0 8))");
	expect_tree(*state, TREE_INNER_CALLEES, 1, "( 8(p_2 5))");
	expect_tree(*state, TREE_CALLEES, 2, "( 9(p_1 8(p_1 8(p_1 5(p_2 5))))(p_2 1))");
}

TEST(ignored_callees_end_at_the_outermost_match)
{
	g_autoptr(GRegex) regex = g_regex_new("_1$", G_REGEX_RAW, 0, NULL);
	struct playback *playback = *state;
	struct query query = playback_query();

	playback->history->cache.ignore_callees = regex;
	play_recursion(playback);
	expect_rows(playback, &query, "p p_2 6 6, p p_1 3 8, p p_0 0 9");
	query.filter.ignore_callees = regex;
	expect_rows(playback, &query, "p p_1 8 8, p p_2 1 1, p p_0 0 9");
}

TEST(a_long_report_grows_callees_piece_by_piece)
{
	struct playback *playback = *state;
	const struct query query = playback_query();
	struct long_report *report = long_report_new(&query, TREE_CALLEES);
	g_autoptr(GString) text = g_string_new(NULL);
	const struct row_trees *trees;
	uint32_t top;

	play_recursion(playback);
	long_report_add(report, playback->history, 0, 2 * NSEC_PER_SEC, false);
	long_report_add(report, playback->history, 2 * NSEC_PER_SEC, UINT64_MAX, true);
	trees = long_report_trees(report);
	top = row_trees_top(trees, &long_report_table(report)->rows[2]);
	describe(text, trees->calls, top);
	assert_string_equal(text->str, "( 9(p_1 8(p_1 8(p_1 5(p_2 5))))(p_2 1))");
	assert_int_equal(
		call_tree_total(trees->calls, call_tree_first_child(trees->calls, top), SIDE_NOW)
			->samples,
		2);
	long_report_free(report);
}

/* Enough new stacks to fill many epochs. Returns their weight. */
static uint64_t play_random(struct playback *playback, GRand *random, int samples)
{
	uint64_t total = 0;

	for (int i = 0; i < samples; i++) {
		uint32_t functions[20], weight = g_rand_int_range(random, 1, 100);

		for (size_t j = 0; j < G_N_ELEMENTS(functions); j++)
			functions[j] = g_rand_int_range(random, 2, PLAYBACK_FUNCTIONS);
		playback_sample(playback, PID, PID, weight, functions, G_N_ELEMENTS(functions));
		playback_sample(playback, PID, PID, 1, PLAYBACK_STACK(1, 0));
		total += weight + 1;
	}
	playback_seal(playback, false);
	return total;
}

/* Compares each function's self with the table's. */
static void expect_self(const struct call_tree *tree, const struct table *table)
{
	uint64_t self[PLAYBACK_FUNCTIONS] = {};

	for (uint32_t i = CALL_ROOT; i < tree->count; i++)
		if (tree->nodes[i].self)
			self[strtol(call_tree_location(tree, i)->symbol + 2, NULL, 10)] +=
				call_tree_self(tree, i, SIDE_NOW)->weight;
	for (const struct row *row = table->rows; row < table->rows + table->count; row++)
		assert_int_equal(self[strtol(row->values[SORT_SYMBOL] + 2, NULL, 10)], row->self);
}

TEST(self_survives_epochs_and_pruning)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct playback *playback = *state;
	struct query query = playback_query();
	struct call_tree *tree = call_tree_new(0);
	uint64_t taken = 0, shown = 0;
	struct table *table;

	playback_exec(playback, PID, "p");
	for (int second = 0; second < 3; second++)
		taken += play_random(playback, random, 10000);
	assert_true(g_hash_table_size(playback->history->epochs) > 3);

	table = query_table(playback->history, &query);
	for (size_t i = 0; i < table->count; i++)
		shown += table->rows[i].self;
	assert_int_equal(table->totals.weight, taken);
	assert_int_equal(shown, taken);

	tree->limit = 100000;
	call_tree_add(tree, playback->history, &query);
	expect_self(tree, table);
	assert_true(call_tree_shortened(tree) > 0.5);
	call_tree_free(tree);
	table_free(table);
}

TEST(what_the_history_cannot_hold_is_counted_as_lost)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct playback *playback = *state;
	struct query query = playback_query();
	struct table *table;

	playback->settings.time.history_size = 2 << 20;
	playback_exec(playback, PID, "p");
	for (int second = 0; second < 10; second++) {
		play_random(playback, random, 2000);
		assert_true(playback->history->bytes <=
			    playback->settings.time.history_size + 2 * sizeof(struct epoch));
	}
	table = query_table(playback->history, &query);
	assert_true(table->totals.lost > 0 && table->totals.samples > 0);
	assert_int_equal(table->totals.samples + table->totals.lost, 10 * 2 * 2000);
	table_free(table);
}

static void expect_same_tables(const struct table *a, const struct table *b)
{
	assert_int_equal(a->totals.weight, b->totals.weight);
	assert_int_equal(a->count, b->count);
	for (size_t i = 0; i < a->count; i++) {
		assert_memory_equal(a->rows[i].values, b->rows[i].values,
				    sizeof(a->rows[i].values));
		assert_int_equal(a->rows[i].self, b->rows[i].self);
		assert_int_equal(a->rows[i].children, b->rows[i].children);
	}
}

/* Children as a naive walk of each stack gives them, against subtotals, pieces and a limit. */
TEST(every_way_to_a_table_agrees)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	struct playback *playback = *state;
	struct query query = playback_query();
	struct long_report *report = long_report_new(&query, TREE_SELF_CALLERS);
	uint64_t children[2][PLAYBACK_FUNCTIONS] = {};
	struct table *first, *again;

	playback_exec(playback, PID, "a");
	playback_exec(playback, PID + 1, "b");
	for (int i = 1; i <= 20000; i++) {
		uint32_t functions[30], process = g_rand_boolean(random);
		bool seen[PLAYBACK_FUNCTIONS] = {};

		for (size_t j = 0; j < G_N_ELEMENTS(functions); j++) {
			functions[j] = g_rand_int_range(random, 0, j > 15 ? 2 : 200);
			children[process][functions[j]] += seen[functions[j]] ? 0 : i;
			seen[functions[j]] = true;
		}
		playback_sample(playback, PID + process, PID + process, i, functions,
				G_N_ELEMENTS(functions));
		if (i % 2000 == 0) {
			playback_seal(playback, false);
			long_report_add(report, playback->history, playback->time - NSEC_PER_SEC,
					playback->time, i == 20000);
		}
	}
	first = query_table(playback->history, &query);
	again = query_table(playback->history, &query);
	for (const struct row *row = first->rows; row < first->rows + first->count; row++) {
		const char *name = row->values[SORT_SYMBOL];

		assert_int_equal(row->children,
				 children[name[0] - 'a'][strtol(name + 2, NULL, 10)]);
		assert_int_equal(weight_of(long_report_trees(report)->calls,
					   row_trees_top(long_report_trees(report), row)),
				 row->self);
	}
	expect_same_tables(first, again);
	expect_same_tables(first, long_report_table(report));
	table_free(again);

	/* The subtotals by command serve a table without that key. */
	query.sort = (struct sort_order){ { SORT_SYMBOL }, .count = 1 };
	again = query_table(playback->history, &query);
	assert_int_equal(again->count, first->count);
	for (const struct row *row = again->rows; row < again->rows + again->count; row++) {
		const char *name = row->values[SORT_SYMBOL];

		assert_int_equal(row->children,
				 children[name[0] - 'a'][strtol(name + 2, NULL, 10)]);
	}
	table_free(again);

	query = playback_query();
	query.limit = 7;
	again = query_table(playback->history, &query);
	expect_same_tables(&(struct table){ first->totals, first->rows, query.limit, {} }, again);
	table_free(again);
	table_free(first);
	long_report_free(report);
}

static uint64_t weigh_rare(const struct call_tree *tree, uint32_t node)
{
	uint64_t weight = 0;

	if (call_tree_is_rare(tree, node))
		return weight_of(tree, node);
	for (node = call_tree_first_child(tree, node); node;
	     node = call_tree_next_sibling(tree, node))
		weight += weigh_rare(tree, node);
	return weight;
}

/* Function 1 is hot from the start. Function 0 has no samples at first, and the most at last. */
TEST(a_long_report_prunes_its_trees_and_tells_how_much)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	struct playback *playback = *state;
	struct query query = playback_query();
	const struct row_trees *trees;
	struct long_report *report;
	const struct table *table;
	uint64_t all = 0, rare = 0;

	query.limit = 50;
	report = long_report_new(&query, TREE_SELF_CALLERS);
	trees = long_report_trees(report);
	trees->calls->limit = 5000;
	playback_exec(playback, PID, "p");
	for (int second = 1; second <= 10; second++) {
		playback_sample(playback, PID, PID, second < 10 ? 1000 : 5, PLAYBACK_STACK(1, 0));
		if (second == 10)
			playback_sample(playback, PID, PID, 50000, PLAYBACK_STACK(0));
		play_random(playback, random, 1000);
		long_report_add(report, playback->history, playback->time - NSEC_PER_SEC,
				playback->time, second == 10);
	}
	table = long_report_table(report);
	for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
		assert_int_equal(weight_of(trees->calls, row_trees_top(trees, row)), row->self);
		all += row->self;
		rare += weigh_rare(trees->calls, row_trees_top(trees, row));
	}
	assert_int_equal(table->rows[0].self, 50000);
	assert_int_equal(table->rows[1].self, 9005 + 10 * 1000);
	assert_int_equal(weigh_rare(trees->calls, row_trees_top(trees, &table->rows[1])), 0);
	assert_true(rare > 0 && long_report_losses(report).shortened == (double)rare / (double)all);
	long_report_free(report);
}

TEST(endless_rows_keep_their_function)
{
	struct playback *playback = *state;
	struct query query = playback_query();
	const struct table *table;
	struct long_report *report;
	uint64_t self[PLAYBACK_FUNCTIONS] = {};

	query.sort = (struct sort_order){ { SORT_PID, SORT_SYMBOL }, .count = 2 };
	report = long_report_new(&query, TREE_NONE);
	for (int32_t pid = PID; pid < PID + 420; pid++) {
		playback_exec(playback, pid, "p");
		for (uint32_t function = 0; function < PLAYBACK_FUNCTIONS; function++)
			playback_sample(playback, pid, pid, 1, &function, 1);
		playback_seal(playback, false);
		long_report_add(report, playback->history, playback->time - NSEC_PER_SEC,
				playback->time, pid == PID + 419);
		history_forget(playback->history, playback->time);
	}
	table = long_report_table(report);
	for (size_t i = 0; i < table->count; i++)
		self[strtol(table->rows[i].values[SORT_SYMBOL] + 2, NULL, 10)] +=
			table->rows[i].self;
	for (size_t i = 0; i < PLAYBACK_FUNCTIONS; i++)
		assert_int_equal(self[i], 420);
	assert_string_equal(table->rows[0].values[SORT_PID], "-1");
	assert_in_range(table->count, 200000, 400000);
	assert_in_range(100 * long_report_losses(report).merged, 45, 50);
	long_report_free(report);
}

TEST(endless_processes_keep_their_name)
{
	struct playback *playback = *state;
	const struct query query = { .to = UINT64_MAX,
				     .sort = { { SORT_PROCESS, SORT_PID }, .count = 2 } };
	struct long_report *report = long_report_new(&query, TREE_NONE);
	const struct row *top;

	playback_exec(playback, PID, "p");
	for (int32_t i = 1; i <= 90000; i++) {
		playback_fork(playback, PID + i, PID + i, PID);
		playback_sample(playback, PID + i, PID + i, 1, PLAYBACK_STACK(0));
		if (i % 9000)
			continue;
		playback_seal(playback, false);
		long_report_add(report, playback->history, playback->time - NSEC_PER_SEC,
				playback->time, i == 90000);
	}
	top = long_report_table(report)->rows;
	assert_string_equal(top->values[SORT_PID], "-1");
	assert_string_equal(top->values[SORT_PROCESS], "p");
	assert_int_equal(top->self, 81000 / 2);
	long_report_free(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLAYBACK_TEST(recursion_counts_once_and_ranges_are_exact),
		PLAYBACK_TEST(a_filter_hides_rows_and_changes_no_figure),
		PLAYBACK_TEST(trees_lead_both_ways),
		PLAYBACK_TEST(ignored_callees_end_at_the_outermost_match),
		PLAYBACK_TEST(a_long_report_grows_callees_piece_by_piece),
		PLAYBACK_TEST(self_survives_epochs_and_pruning),
		PLAYBACK_TEST(every_way_to_a_table_agrees),
		PLAYBACK_TEST(a_long_report_prunes_its_trees_and_tells_how_much),
		PLAYBACK_TEST(endless_rows_keep_their_function),
		PLAYBACK_TEST(endless_processes_keep_their_name),
		PLAYBACK_TEST(what_the_history_cannot_hold_is_counted_as_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
