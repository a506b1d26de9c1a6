/*
 * A lazy tree is a call tree whose nodes are made only when call_tree_first_child() asks for them.
 * A view or a report shows a few thousand of the millions of nodes that a large profile has. Each
 * node that is yet to be opened has a cursor in each of its stacks. Display thread.
 */
#pragma once

#include "live/query/stack_list.h"

/*
 * Makes a tree lazy, which has no weights yet. Its stacks are the list's, read in the direction of
 * `step`. From now on it is summed, and `count` grows as it is read.
 */
void lazy_tree_begin(struct call_tree *tree, struct stack_list *list, int step,
		     enum call_order order);

/*
 * Before any reading: puts a stack below `top`, from that position on. `top` is the root, or a
 * child that the root had at the beginning.
 */
void lazy_tree_add(struct call_tree *tree, uint32_t top, uint32_t stack, int32_t position);

/* Likewise before any reading: call_tree_add_self() that keeps the sums, also for a new node. */
void lazy_tree_add_self(struct call_tree *tree, uint32_t node, const struct call_weights *weights);

/* For call_tree.c. */
void lazy_tree_open(const struct call_tree *tree, uint32_t node);
void lazy_tree_free(struct lazy_tree *lazy); /* takes NULL */
