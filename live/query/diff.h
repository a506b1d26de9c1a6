/*
 * A diff joins a profile with its baseline: tables row by row, and call trees node by node. Every
 * view and format that compares takes its figures from here.
 *
 * Both sides go through the same renaming and are summed up in the same way before they are joined,
 * so a profile that is compared with itself shows no change. Display thread.
 */
#pragma once

#include "live/query/stack_list.h"

/* A table has hundreds of rows, and at two standard deviations one in twenty would be false. */
#define NOISE_SIGMAS 3

/* Two sides that have less than this share in common may well be of different programs. */
#define MATCHED_MIN 0.5

/* Turns one side's sums into the figure that is compared, such as percent of a core. */
struct diff_scale {
	bool by_cpu_time; /* else by weight */
	double factor;
	double whole;	     /* the figure of all its samples */
	double per_sample;   /* the mean figure of one; 0 if every event was counted */
	bool whole_is_exact; /* sampling decides only how `whole` is shared out */
};

struct diff {
	struct diff_scale scales[SIDE_COUNT];
	bool is_delta; /* the sides are what rose and what fell */

	/*
	 * Set by a join: the share of a side's weight, 0 to 1, that has a partner on the other
	 * side. It is that of the side with the larger share, and 1 if either side is empty.
	 */
	double matched;

	/*
	 * Interned names, from the baseline's to today's. They are NULL until diff_match_names().
	 */
	GHashTable *processes;
	GHashTable *objects;
	GHashTable *functions;
};

void diff_clear(struct diff *diff);

/* The query whose table lists all the names of a side, for diff_match_names(). */
struct query diff_names_query(const struct query *query);

/*
 * For sides from different runs. Finds what has a different name in each: a renamed binary and its
 * process, and functions that only one side qualifies, as in "parse (util.c)" or "min | max".
 * Without this call, only equal names match. `by_object` is false if a side does not say which
 * object a function is in. The tables must outlive the diff.
 */
void diff_match_names(struct diff *diff, const struct table *now, const struct table *before,
		      bool by_object);

/* What the baseline calls the process or object that has this name now. */
const char *diff_name_before(const struct diff *diff, enum sort_key key, const char *name);

/* The rows of both sides, each with its `change`, largest first. Sums are those of `now`.
 * In a delta they are the sizes of the net changes, and the totals are of both sides, as in pprof.
 */
struct table *diff_tables(struct diff *diff, const struct table *now, const struct table *before);

/*
 * One summed tree with the weights of both sides. The nodes that only the baseline has come after
 * all the others. `totals` are those of `now`.
 */
struct call_tree *diff_trees(struct diff *diff, const struct call_tree *now,
			     const struct call_tree *before);

/* A lazy tree with both sides, for lazy_tree_add_all(). */
struct call_tree *diff_lazy_tree(struct diff *diff, struct stack_list *now,
				 struct stack_list *before, int step, enum call_order order);

/* Sets `matched` as diff_trees() does, but stops counting once that is MATCHED_MIN. */
void diff_match_stacks(struct diff *diff, struct stack_list *now, struct stack_list *before);

/* Of the stacks that pass through a node of such a tree. */
struct change diff_node_change(const struct diff *diff, const struct call_tree *tree,
			       uint32_t node);

/* Whether sampling alone could well have made the two figures differ that much. */
bool diff_is_noise(const struct diff *diff, struct change change);
