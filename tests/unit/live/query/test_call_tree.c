/* What a call tree gives up at its bound, and what it never does. */
#include "live/query/call_tree.h"
#include "tests/unit/support/unit.h"

#define FUNCTIONS 40
#define DEPTH 12
#define LIMIT 20000

struct fixture {
	struct call_tree *tree;
	GRand *random;
	struct call_weights self[2][FUNCTIONS]; /* by event, and innermost function */
};

static int set_up(void **state)
{
	struct fixture *fixture = *state = g_new0(struct fixture, 1);

	fixture->random = g_rand_new_with_seed(1);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	call_tree_free(fixture->tree);
	g_rand_free(fixture->random);
	g_free(fixture);
	return 0;
}

static struct call_tree *make_tree(struct fixture *fixture, unsigned int flags)
{
	fixture->tree = call_tree_new(flags);
	fixture->tree->limit = LIMIT;
	return fixture->tree;
}

static uint32_t add_function(struct call_tree *tree, uint32_t parent, int number, uint64_t address)
{
	g_autoptr(GRefString) name = row_number(number);
	const struct location location = { .symbol = name, .dso = name, .address = address };

	return call_tree_child(tree, parent, call_tree_intern(tree, &location), false);
}

static int function_of(const struct call_tree *tree, uint32_t node)
{
	char *end;
	int number = (int)strtol(call_tree_location(tree, node)->symbol, &end, 10);

	assert_string_equal(end, "");
	return number;
}

/* It starts with function 0. The rest are from `first` on, so a hot stack can stay apart. */
static void add_stack(struct fixture *fixture, struct label_set *labels, uint64_t weight, int first,
		      int last)
{
	struct call_tree *tree = fixture->tree;
	struct call_weights *truth = fixture->self[labels ? labels->event : 0];
	uint32_t node;
	int function = 0;

	call_tree_prune(tree);
	assert_in_range(tree->count, 1, LIMIT - 1);
	node = labels ? call_tree_add_labels(tree, labels)
		      : call_tree_add_name(tree, CALL_ROOT, FRAME_COMMAND, "app");
	node = add_function(tree, node, 0, 0);
	for (int i = 1; i < DEPTH; i++) {
		function = g_rand_int_range(fixture->random, first, last + 1);
		node = add_function(tree, node, function,
				    labels ? g_rand_int_range(fixture->random, 1, 3) : 0);
	}
	call_tree_add_self(tree, node, SIDE_NOW, &(struct call_weights){ 1, weight, 3 * weight });
	truth[function].samples++;
	truth[function].weight += weight;
	truth[function].cpu_time += 3 * weight;
}

static uint32_t top_of(const struct call_tree *tree, uint32_t node)
{
	while (call_tree_parent(tree, node) != CALL_ROOT)
		node = call_tree_parent(tree, node);
	return node;
}

static void expect_exact_self(const struct fixture *fixture)
{
	const struct call_tree *tree = fixture->tree;
	struct call_weights found[2][FUNCTIONS] = {};

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct call_weights *self = call_tree_self(tree, i, SIDE_NOW);
		uint32_t top = top_of(tree, i);
		struct call_weights *sum;

		if (!self->samples)
			continue;
		sum = found[call_tree_has_labels(tree, top) ? call_tree_labels(tree, top)->event
							    : 0];
		sum += function_of(tree, i);
		sum->samples += self->samples;
		sum->weight += self->weight;
		sum->cpu_time += self->cpu_time;
	}
	assert_memory_equal(found, fixture->self, sizeof(found));
}

/* The weight of the whole stacks that end in a function. */
static uint64_t weigh_whole(const struct call_tree *tree, int function)
{
	uint64_t weight = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		unsigned int depth = 0;

		if (!call_tree_self(tree, i, SIDE_NOW)->weight || function_of(tree, i) != function)
			continue;
		for (uint32_t at = i; at != CALL_ROOT && !call_tree_is_rare(tree, at);
		     at = call_tree_parent(tree, at))
			depth++;
		weight += depth == DEPTH + 1 ? call_tree_self(tree, i, SIDE_NOW)->weight : 0;
	}
	return weight;
}

TEST(self_and_heavy_stacks_are_exact_however_long_the_run)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, 0);
	uint32_t outermost;

	for (int i = 0; i < 40000; i++) {
		add_stack(fixture, NULL, g_rand_int_range(fixture->random, 1, 9), 2, FUNCTIONS - 1);
		if (i % 10 == 0)
			add_stack(fixture, NULL, 5, 1, 1);
	}
	expect_exact_self(fixture);
	assert_int_equal(weigh_whole(tree, 1), 5 * 4000);
	assert_true(call_tree_shortened(tree) > 0.8);

	call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	outermost = call_tree_first_child(tree, call_tree_first_child(tree, CALL_ROOT));
	assert_int_equal(function_of(tree, outermost), 0);
	assert_int_equal(call_tree_total(tree, outermost, SIDE_NOW)->samples, 44000);
}

/* All stacks weigh the same, so no threshold on weight could part them. */
TEST(the_shortened_share_grows_without_a_cliff)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, 0);
	double share = 0;
	int stacks = 0;

	for (; tree->count < LIMIT; stacks++)
		add_stack(fixture, NULL, 1, 1, FUNCTIONS - 1);
	assert_true(call_tree_shortened(tree) == 0);
	for (int step = 0; step < 20; step++) {
		double before = share;

		for (int i = 0; i < stacks / 100; i++)
			add_stack(fixture, NULL, 1, 1, FUNCTIONS - 1);
		share = call_tree_shortened(tree);
		assert_true(share > 0 && share < (step ? before + 0.2 : 0.05));
	}
	assert_true(share < 0.4);
}

TEST(the_lightest_stacks_are_shortened_first)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, 0);
	uint64_t heavy = 0, whole = 0;

	for (int i = 0; i < 3000; i++) {
		if (i % 4)
			add_stack(fixture, NULL, 1, 1, FUNCTIONS / 2 - 1);
		else
			add_stack(fixture, NULL, 1000, FUNCTIONS / 2, FUNCTIONS - 1);
	}
	for (int function = FUNCTIONS / 2; function < FUNCTIONS; function++) {
		heavy += fixture->self[0][function].weight;
		whole += weigh_whole(tree, function);
	}
	assert_true(call_tree_shortened(tree) > 0);
	assert_int_equal(whole, heavy);
}

TEST(ids_and_addresses_go_before_callers)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, CALLS_LABELLED);

	for (int id = 0; id < 20000; id++)
		add_stack(fixture, &(struct label_set){ .pid = id, .tid = id }, 1, 1, 2);
	expect_exact_self(fixture);
	assert_true(call_tree_shortened(tree) == 0);
}

/* Cycles outweigh page faults by far, yet a hot stack of faults is not a light one. */
TEST(each_event_is_weighed_by_itself)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, CALLS_LABELLED);

	for (int i = 0; i < 10000; i++) {
		add_stack(fixture, &(struct label_set){ .event = 0 }, 1000000, 2, FUNCTIONS - 1);
		if (i % 100 == 0)
			add_stack(fixture, &(struct label_set){ .event = 1 }, 1, 1, 1);
	}
	expect_exact_self(fixture);
	assert_int_equal(weigh_whole(tree, 1), 100);
}

TEST(endless_commands_stay_within_the_bound)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = make_tree(fixture, 0);

	for (int i = 0; i < 3 * LIMIT; i++) {
		g_autoptr(GRefString) name = row_number(i);
		uint32_t node;

		call_tree_prune(tree);
		node = add_function(tree, call_tree_add_name(tree, CALL_ROOT, FRAME_COMMAND, name),
				    i % FUNCTIONS, 0);
		call_tree_add_self(tree, node, SIDE_NOW, &(struct call_weights){ .samples = 1 });
		fixture->self[0][i % FUNCTIONS].samples++;
	}
	expect_exact_self(fixture);
	assert_int_equal(tree->limit, LIMIT);
}

static double excess_over_nodes(const void *tree)
{
	return ((const struct call_tree *)tree)->count / 1.2e6;
}

TEST(a_wide_tree_is_pruned_only_as_far_as_its_output_needs)
{
	struct fixture *fixture = *state;
	struct call_tree *tree = fixture->tree = call_tree_new(0);
	const uint32_t usual = tree->limit;
	uint32_t nodes[FUNCTIONS];
	struct settings settings = { .time.history_size = 64 << 20 };

	call_tree_widen(tree, &settings);
	assert_int_equal(tree->limit, usual);
	settings.input = "a file";
	call_tree_widen(tree, &settings);
	for (int function = 0; function < FUNCTIONS; function++)
		nodes[function] = add_function(tree, CALL_ROOT, function, 0);
	while (tree->count < 2500000) {
		uint32_t node = call_tree_add_name(tree, CALL_ROOT, FRAME_COMMAND, "app");
		int function = 0;

		for (int depth = 0; depth < 100; depth++) {
			node = call_tree_child(tree, node, tree->nodes[nodes[function]].location,
					       false);
			function = depth < 99 ? g_rand_int_range(fixture->random, 1, FUNCTIONS)
					      : function;
		}
		call_tree_add_self(tree, node, SIDE_NOW, &(struct call_weights){ 1, 1, 0 });
		call_weights_add(&fixture->self[0][function], &(struct call_weights){ 1, 1, 0 });
		assert_false(call_tree_prune(tree));
	}
	assert_true(call_tree_shortened(tree) == 0);

	call_tree_narrow_to_fit(tree, excess_over_nodes, tree);
	assert_in_range(tree->count, 900000, 1200000);
	expect_exact_self(fixture);
	call_tree_narrow(tree);
	assert_in_range(tree->count, 800000, usual);
	expect_exact_self(fixture);
}

#define TREE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TREE_TEST(self_and_heavy_stacks_are_exact_however_long_the_run),
		TREE_TEST(the_shortened_share_grows_without_a_cliff),
		TREE_TEST(the_lightest_stacks_are_shortened_first),
		TREE_TEST(ids_and_addresses_go_before_callers),
		TREE_TEST(each_event_is_weighed_by_itself),
		TREE_TEST(endless_commands_stay_within_the_bound),
		TREE_TEST(a_wide_tree_is_pruned_only_as_far_as_its_output_needs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
