/*
 * All stacks of the window as one tree of names, for the call tree and the flame graph. It is made
 * anew at each refresh; what the user has opened or chosen is remembered by path. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

struct stack_node {
	const char *name;
	const char *dso; /* NULL for the root, a command or a mark */
	enum frame_kind kind;
	bool jit;
	bool inlined;
	bool is_command;
	uint64_t path; /* a hash of the names from the root, the same at every refresh */
	int depth;
	bool sorted; /* its children are */
	uint64_t weight;
	uint64_t ending; /* of the stacks that go no further */
	uint64_t unfiltered_ending;
	uint64_t before;   /* its weight in the baseline */
	uint64_t cpu_time; /* these three go with the weights of the same names */
	uint64_t unfiltered_ending_cpu_time;
	uint64_t cpu_time_before;
	struct stack_node *parent;
	struct stack_node *first_child;
	struct stack_node *next_sibling;
};

enum stack_order {
	STACKS_BY_NAME, /* from the commands down */
	STACKS_BY_WEIGHT,
	STACKS_INVERTED, /* by weight, from the innermost functions up */
};

struct stack_tree {
	struct stack_node root;
	enum stack_order order;
	GHashTable *nodes;
	struct call_tree *now; /* these two hold the names */
	bool compared;	       /* there is a baseline, and it has stacks */
	struct totals before;
};

struct stack_tree *stack_tree_new(const struct ui_state *ui, struct history *history,
				  enum stack_order order);
void stack_tree_free(struct stack_tree *tree);

/* Leaves weight only to the stacks in which some name contains `wanted`, which is case-folded. */
void stack_tree_filter(struct stack_tree *tree, const char *wanted);

/* Few nodes are ever in sight, so children are put in order only here. */
const struct stack_node *stack_tree_children(const struct stack_tree *tree,
					     const struct stack_node *parent);

/* In the baseline's measure. The tree must be compared. */
double stack_tree_change(const struct stack_tree *tree, const struct ui_state *ui,
			 const struct stack_node *node);

/* NULL if no node has the path. */
const struct stack_node *stack_tree_find(const struct stack_tree *tree, uint64_t path);

/* Lends the names of the node's function and command, as far as it has them. */
void stack_tree_describe(const struct ui_state *ui, const struct stack_node *node, struct row *row);
