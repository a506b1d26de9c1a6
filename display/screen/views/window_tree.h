/*
 * The call tree of the time window, for the call tree view and the flame graph. It is made anew at
 * each refresh, so a view remembers a node by its path. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"
#include "live/query/stack_list.h"

struct window_tree {
	struct call_tree *calls; /* lazy; NULL before the first update */
	struct stack_list *stacks;
	struct stack_list
		*compared; /* the baseline's, if there is one and it has stacks; or NULL */
	bool inverted;
	GArray *places; /* by node, as far as they have been asked for */
};

/* The caller must sum it up with window_tree_sum(). */
void window_tree_update(struct window_tree *tree, struct ui_state *ui, struct history *history,
			bool inverted);
void window_tree_clear(struct window_tree *tree);

/* As call_tree_sum(). Every index may change. */
void window_tree_sum(struct window_tree *tree, const struct ui_state *ui, enum call_order order,
		     location_test *matches, const void *context);

/* The weight of the stacks in which some location matches. */
uint64_t window_tree_weigh_matches(const struct window_tree *tree, const struct ui_state *ui,
				   location_test *matches, const void *context);

/* A hash of the names from the root, whose own is 0. */
uint64_t window_tree_path(const struct window_tree *tree, uint32_t node);
int window_tree_depth(const struct window_tree *tree, uint32_t node);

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

/* Sets `trail` to the paths of the node and its callers, by which a later tree can find it. */
void window_tree_remember(const struct window_tree *tree, uint32_t node, GArray *trail);

/* CALL_ROOT if the trail leads to no node with weight. */
uint32_t window_tree_find(const struct window_tree *tree, const GArray *trail);

/* Lends the names of the node's function and command, as far as it has them. */
void window_tree_describe(const struct window_tree *tree, const struct ui_state *ui, uint32_t node,
			  struct row *row);
