/*
 * A lazy tree is a call tree whose nodes are made only when call_tree_first_child() asks for them.
 * A view or a report shows a few thousand of the millions of nodes that a large profile has. Each
 * node that is yet to be opened has cursors in its stacks. Display thread.
 */
#pragma once

#include "live/query/stack_list.h"

/*
 * Makes a tree lazy, which has no weights yet. Its stacks are read in the direction of `step`. From
 * now on it is summed, and `count` grows as it is read.
 */
void lazy_tree_begin(struct call_tree *tree, int step, enum call_order order);

/* Gives a side the list that its stacks are from. Any renaming is done at once. */
void lazy_tree_set_list(struct call_tree *tree, struct stack_list *list,
			const struct call_copy *how);

/*
 * These four come before any reading. The first adds whole stacks, as call_tree_sum() picks them.
 */
void lazy_tree_add_all(struct call_tree *tree, location_test *matches, const void *context);

/*
 * Promises that whatever lazy_tree_add() does with a stack, it does with each that has the same
 * frames before that position. The tree can then take such stacks together. Only for INWARD.
 */
void lazy_tree_bundle(struct call_tree *tree);

/* Puts a stack of SIDE_NOW below `top`, from that position on. */
void lazy_tree_add(struct call_tree *tree, uint32_t top, uint32_t stack, int32_t position);

/* A call_tree_add_self() that keeps the sums, also for a new node. */
void lazy_tree_add_self(struct call_tree *tree, uint32_t node, const struct call_weights *weights);

/* Makes the node's children, unless it has them. */
void lazy_tree_open(const struct call_tree *tree, uint32_t node);

void lazy_tree_free(struct lazy_tree *lazy); /* takes NULL */
