/*
 * The callers or callees of a table's rows: one call tree, with a child of the root for each row.
 * Display thread.
 */
#pragma once

#include "live/query/stack_list.h"

enum tree_direction {
	TREE_NONE,	    /* only for a long report */
	TREE_SELF_CALLERS,  /* the callers in the samples that are the row's self */
	TREE_SELF_PATHS,    /* the same stacks, from the outermost frame in to the row's own */
	TREE_CALLERS,	    /* in all that are its children, from its outermost frame out */
	TREE_CALLEES,	    /* the same samples, from its outermost frame in */
	TREE_INNER_CALLEES, /* or from its innermost one, which leaves out a recursion */
};

static inline bool tree_is_of_self(enum tree_direction direction)
{
	return direction == TREE_SELF_CALLERS || direction == TREE_SELF_PATHS;
}

struct row_trees {
	struct call_tree *calls;
	enum tree_direction direction;
	GHashTable *numbers; /* by row: its index in `tops` */
	unsigned int qualifiers_version;
	double threshold;	   /* in percent; row_trees_finish() may leave lighter rows bare */
	GArray *tops;		   /* nodes */
	struct stack_list *stacks; /* that are not in `calls` yet; or NULL */
};

/* `rows` come from a table with the list's sort keys. The result is lazy, and ordered by weight. */
struct row_trees *row_trees_of(struct stack_list *stacks, enum tree_direction direction,
			       const struct row *rows, size_t count);

/* The same, with the stacks of a query. */
struct row_trees *query_row_trees(struct history *history, const struct query *query,
				  enum tree_direction direction, const struct row *rows,
				  size_t count);
void row_trees_free(struct row_trees *trees); /* takes NULL */

/* The node that stands for the row itself, or CALL_ROOT if the row has no tree. */
uint32_t row_trees_top(const struct row_trees *trees, const struct row *row);

/* For trees that grow over several ranges. A range's stacks are at first only listed. */
struct row_trees *row_trees_new(enum tree_direction direction);
void row_trees_add(struct row_trees *trees, struct history *history, const struct query *query);

/* To bound memory: prunes the trees, adds the listed stacks of these rows, and drops the list. */
void row_trees_merge(struct row_trees *trees, const struct row *rows, size_t count);

/*
 * After the last range: puts under NAME_RARE what the rows weighed while they had no tree, and sums
 * by weight. Returns the share of these rows' trees that is in shortened stacks.
 */
double row_trees_finish(struct row_trees *trees, const struct row *rows, size_t count,
			const struct totals *totals);
