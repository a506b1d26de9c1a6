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
	tree->calls = compare_mode_join_tree(ui, history, inverted);
	tree->compared = tree->calls;
	if (!tree->compared)
		tree->stacks = query_stack_list(history, &ui->query, STACKS_UNDER_COMMANDS);
}

void window_tree_clear(struct window_tree *tree)
{
	call_tree_free(tree->calls);
	stack_list_unref(tree->stacks);
	g_clear_pointer(&tree->places, g_array_unref);
	*tree = (struct window_tree){};
}

void window_tree_sum(struct window_tree *tree, enum call_order order, location_test *matches,
		     const void *context)
{
	g_autofree bool *matched = NULL;

	if (tree->compared) {
		call_tree_sum(tree->calls, order, matches, context);
		return;
	}
	matched = matches ? stack_list_match(tree->stacks, matches, context) : NULL;
	g_array_set_size(tree->places, 0);
	call_tree_free(tree->calls);
	tree->calls = call_tree_new(CALLS_JOIN_INLINED);
	lazy_tree_begin(tree->calls, tree->stacks, tree->inverted ? OUTWARD : INWARD, order);
	for (uint32_t i = 0; i < tree->stacks->stacks->len; i++)
		if (!matched || matched[i])
			lazy_tree_add(tree->calls, CALL_ROOT, i,
				      tree->inverted
					      ? (int32_t)stack_list_at(tree->stacks, i)->length - 1
					      : 0);
}

uint64_t window_tree_weigh_matches(struct window_tree *tree, location_test *matches,
				   const void *context)
{
	g_autofree bool *matched = NULL;
	uint64_t weight = 0;

	if (tree->compared) {
		call_tree_sum(tree->calls, tree->calls->order, matches, context);
		weight = window_tree_weight(tree, CALL_ROOT);
		call_tree_sum(tree->calls, tree->calls->order, NULL, NULL);
		return weight;
	}
	matched = stack_list_match(tree->stacks, matches, context);
	for (uint32_t i = 0; i < tree->stacks->stacks->len; i++)
		weight += matched[i] ? stack_list_at(tree->stacks, i)->weights.weight : 0;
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
