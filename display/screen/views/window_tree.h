/*
 * The call tree of the time window, for the call tree view and the flame graph. It is made anew at
 * each refresh, so a view remembers a node by its path. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

struct window_tree {
	struct call_tree *calls; /* NULL before the first update */
	bool compared;		 /* there is a baseline, and it has stacks */
	uint64_t *paths;	 /* by node: a hash of the names from the root, whose own is 0 */
	int *depths;
};

/* The caller must sum it up with call_tree_sum(). */
void window_tree_update(struct window_tree *tree, struct ui_state *ui, struct history *history,
			bool inverted);
void window_tree_clear(struct window_tree *tree);

static inline uint64_t window_tree_weight(const struct window_tree *tree, uint32_t node)
{
	return call_tree_width(tree->calls, node);
}

/* What shares are of. */
static inline uint64_t window_tree_whole(const struct window_tree *tree, const struct ui_state *ui)
{
	return tree->calls->flags & CALLS_DELTA ? tree->calls->totals.weight : ui->totals.weight;
}

/* As a view's searched_keys(). */
bool window_tree_searched_keys(const struct ui_state *ui, struct sort_order *keys);

/* CALL_ROOT if no node with weight has the path. */
uint32_t window_tree_find(const struct window_tree *tree, uint64_t path);

/* Lends the names of the node's function and command, as far as it has them. */
void window_tree_describe(const struct window_tree *tree, const struct ui_state *ui, uint32_t node,
			  struct row *row);
