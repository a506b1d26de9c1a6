#include "display/screen/views/window_tree.h"

#include "config/base/arrays.h"
#include "display/screen/compare_mode.h"
#include "live/query/lazy_tree.h"

struct place {
	uint64_t path;
	int depth;
};

/* FNV-1a. */
static uint64_t hash_name(uint64_t hash, const char *name)
{
	for (; name && *name; name++)
		hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
	return hash * UINT64_C(0x100000001b3);
}

static struct place place_of(const struct window_tree *tree, uint32_t node)
{
	struct place *place = ARRAY_REACH(tree->places, struct place, node);

	if (node != CALL_ROOT && !place->depth) {
		const struct location *location = call_tree_location(tree->calls, node);
		const struct place parent = place_of(tree, call_tree_parent(tree->calls, node));
		const uint64_t hash =
			hash_name(hash_name(location->kind + 1, location->symbol), location->dso);

		*place = (struct place){ ((parent.path ^ parent.path >> 29) + hash) *
						 UINT64_C(0x9e3779b97f4a7c15),
					 parent.depth + 1 };
	}
	return *place;
}

uint64_t window_tree_path(const struct window_tree *tree, uint32_t node)
{
	return place_of(tree, node).path;
}

int window_tree_depth(const struct window_tree *tree, uint32_t node)
{
	return place_of(tree, node).depth;
}

void window_tree_update(struct window_tree *tree, struct ui_state *ui, struct history *history,
			bool inverted)
{
	window_tree_clear(tree);
	tree->inverted = inverted;
	tree->places = g_array_new(false, true, sizeof(struct place));
	tree->stacks = query_stack_list(history, &ui->query, STACKS_UNDER_COMMANDS);
	tree->compared = compare_mode_stacks(ui, history, tree->stacks);
	if (tree->compared)
		stack_list_ref(tree->compared);
}

void window_tree_clear(struct window_tree *tree)
{
	call_tree_free(tree->calls);
	stack_list_unref(tree->compared);
	stack_list_unref(tree->stacks);
	g_clear_pointer(&tree->places, g_array_unref);
	*tree = (struct window_tree){};
}

static struct call_tree *make_calls(const struct window_tree *tree, const struct ui_state *ui,
				    enum call_order order, location_test *matches,
				    const void *context)
{
	const int step = tree->inverted ? OUTWARD : INWARD;
	struct call_tree *calls;

	if (tree->compared && ui->baseline.comparison) {
		calls = diff_lazy_tree(&ui->baseline.comparison->diff, tree->stacks, tree->compared,
				       step, order);
	} else {
		calls = call_tree_new(CALLS_JOIN_INLINED);
		lazy_tree_begin(calls, step, order);
		lazy_tree_set_list(calls, tree->stacks, &(struct call_copy){ .side = SIDE_NOW });
	}
	lazy_tree_add_all(calls, matches, context);
	return calls;
}

void window_tree_sum(struct window_tree *tree, const struct ui_state *ui, enum call_order order,
		     location_test *matches, const void *context)
{
	g_array_set_size(tree->places, 0);
	call_tree_free(tree->calls);
	tree->calls = make_calls(tree, ui, order, matches, context);
}

uint64_t window_tree_weigh_matches(const struct window_tree *tree, const struct ui_state *ui,
				   location_test *matches, const void *context)
{
	struct call_tree *calls = make_calls(tree, ui, CALLS_BY_NAME, matches, context);
	const uint64_t weight = call_tree_width(calls, CALL_ROOT);

	call_tree_free(calls);
	return weight;
}

bool window_tree_searched_keys(const struct ui_state *ui G_GNUC_UNUSED, struct sort_order *keys)
{
	*keys = (struct sort_order){ { sort_order_command_key(keys), SORT_DSO, SORT_SYMBOL },
				     .count = 3 };
	return true;
}

void window_tree_remember(const struct window_tree *tree, uint32_t node, GArray *trail)
{
	g_array_set_size(trail, window_tree_depth(tree, node));
	for (size_t i = trail->len; i--; node = call_tree_parent(tree->calls, node))
		g_array_index(trail, uint64_t, i) = window_tree_path(tree, node);
}

uint32_t window_tree_find(const struct window_tree *tree, const GArray *trail)
{
	uint32_t node = CALL_ROOT;

	for (size_t i = 0; i < trail->len; i++) {
		node = call_tree_first_child(tree->calls, node);
		while (node && window_tree_path(tree, node) != g_array_index(trail, uint64_t, i))
			node = call_tree_next_sibling(tree->calls, node);
		if (!node || !window_tree_weight(tree, node))
			return CALL_ROOT;
	}
	return node;
}

void window_tree_describe(const struct window_tree *tree, const struct ui_state *ui, uint32_t node,
			  struct row *row)
{
	const struct location *location = call_tree_location(tree->calls, node);

	*row = (struct row){};
	if (location->dso) {
		row->kind = location->kind;
		row->values[SORT_SYMBOL] = location->symbol;
		row->values[SORT_DSO] = location->dso;
	}
	for (; node != CALL_ROOT; node = call_tree_parent(tree->calls, node)) {
		location = call_tree_location(tree->calls, node);
		if (location->kind == FRAME_COMMAND)
			row->values[sort_order_command_key(&ui->query.sort)] = location->symbol;
	}
}
