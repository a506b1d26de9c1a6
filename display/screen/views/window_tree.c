#include "display/screen/views/window_tree.h"

#include "display/screen/compare_mode.h"

/* FNV-1a. */
static uint64_t hash_name(uint64_t hash, const char *name)
{
	for (; name && *name; name++)
		hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
	return hash * UINT64_C(0x100000001b3);
}

static void find_paths(struct window_tree *tree)
{
	const struct call_tree *calls = tree->calls;
	g_autofree uint64_t *hashes = g_new0(uint64_t, calls->locations->len);

	tree->paths = g_new0(uint64_t, calls->count);
	tree->depths = g_new0(int, calls->count);
	for (uint32_t node = CALL_ROOT + 1; node < calls->count; node++) {
		const struct location *location = call_tree_location(calls, node);
		uint64_t *hash = &hashes[location->index];
		uint32_t parent = call_tree_parent(calls, node);
		uint64_t path = tree->paths[parent];

		if (!*hash)
			*hash = hash_name(hash_name(location->kind + 1, location->symbol),
					  location->dso);
		tree->paths[node] = ((path ^ path >> 29) + *hash) * UINT64_C(0x9e3779b97f4a7c15);
		tree->depths[node] = tree->depths[parent] + 1;
	}
}

void window_tree_update(struct window_tree *tree, struct ui_state *ui, struct history *history,
			bool inverted)
{
	struct call_tree *now = call_tree_new(CALLS_JOIN_INLINED | CALLS_MARK_ENDS);

	window_tree_clear(tree);
	call_tree_add(now, history, &ui->query);
	call_tree_name_jit(now);
	tree->calls = compare_mode_join_tree(ui, history, now, inverted);
	tree->compared = tree->calls;
	if (!tree->compared && inverted) {
		tree->calls = call_tree_new(CALLS_JOIN_INLINED);
		call_tree_copy(tree->calls, now, &(struct call_copy){ .inverted = true });
	} else if (!tree->compared) {
		tree->calls = g_steal_pointer(&now);
	}
	call_tree_free(now);
	find_paths(tree);
}

void window_tree_clear(struct window_tree *tree)
{
	call_tree_free(tree->calls);
	g_free(tree->paths);
	g_free(tree->depths);
	*tree = (struct window_tree){};
}

bool window_tree_searched_keys(const struct ui_state *ui G_GNUC_UNUSED, struct sort_order *keys)
{
	*keys = (struct sort_order){ { sort_order_command_key(keys), SORT_DSO, SORT_SYMBOL },
				     .count = 3 };
	return true;
}

uint32_t window_tree_find(const struct window_tree *tree, uint64_t path)
{
	for (uint32_t node = CALL_ROOT; node < tree->calls->count; node++)
		if (tree->paths[node] == path && window_tree_weight(tree, node))
			return node;
	return CALL_ROOT;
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
