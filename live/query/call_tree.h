/*
 * A call tree sums up stacks by their names, apart from any epoch, over any number of queries. It
 * is a table of (parent, location) nodes, with the weights in columns beside it. Flame graphs,
 * folded stacks, pprof profiles, the callers of a row and comparisons are all made from one.
 * Display thread.
 *
 * Nodes are numbered in order of first sight, so a parent's index is below its child's.
 */
#pragma once

#include "live/query/history_scan.h"
#include "live/store/location.h"

/* Its location is "all". As a child or a sibling, it means that there is none. */
#define CALL_ROOT 0

enum call_side {
	SIDE_NOW,
	SIDE_BEFORE, /* the baseline of a comparison */
	SIDE_COUNT,
};

struct call_weights {
	uint64_t samples;
	uint64_t weight;
	uint64_t cpu_time;
};

#define CALL_WEIGHTS_OF(entry) \
	((struct call_weights){ (entry)->samples, (entry)->weight, (entry)->cpu_time })

static inline void call_weights_add(struct call_weights *sum, const struct call_weights *weights)
{
	sum->samples += weights->samples;
	sum->weight += weights->weight;
	sum->cpu_time += weights->cpu_time;
}

enum call_tree_flag {
	/* A function has one node under a caller, whether it was inlined there or called. */
	CALLS_JOIN_INLINED = 1 << 0,
	/* call_tree_add() puts a FRAME_MARK under the command, for a stack that is incomplete. */
	CALLS_MARK_ENDS = 1 << 1,
	/*
	 * For pprof. The root's children are label sets. Each node below them is a whole frame:
	 * its location has the binary and the line, and the functions around it in `outer`.
	 */
	CALLS_LABELLED = 1 << 2,
	/* With CALLS_LABELLED: named frames keep their address, and JIT code is named late. */
	CALLS_ADDRESSES = 1 << 3,
	/* Stacks go from the innermost frame out, so pruning gives up their far ends. */
	CALLS_INVERTED = 1 << 4,
	/* The sides are what rose and what fell, so a node is as wide as both together. */
	CALLS_DELTA = 1 << 5,
	/* call_tree_add() also divides the weights by time, in `steps`. */
	CALLS_STEPS = 1 << 6,
	/* With CALLS_LABELLED: it remembers the locations of frames, for call_tree_empty(). */
	CALLS_REFILLED = 1 << 7,
};

/* Those of --sort, and `state` and `wait`. */
#define LABEL_KEYS_MAX (SORT_PAYLOAD_KEYS_MAX + 2)

#define LABEL_UNKNOWN (-1)

enum label_text {
	LABEL_COMM,
	LABEL_HOST,
	LABEL_PROCESS,
	LABEL_CGROUP,
	LABEL_KEY,
	LABEL_TEXT_COUNT = LABEL_KEY + LABEL_KEYS_MAX,
};

/* All that the labels of a pprof sample tell but its time. It has no padding. */
struct label_set {
	char *texts[LABEL_TEXT_COUNT]; /* interned GRefStrings, or NULL */
	int32_t pid;
	int32_t tid;
	int32_t cpu;
	uint32_t event;
	uint32_t ticks;
	uint16_t end; /* enum unwind_end */
	uint16_t idle_class;
};

struct call_node {
	uint32_t parent;
	uint32_t location : 31; /* or its label set */
	uint32_t inlined : 1;	/* in every stack that passes through it */
	uint32_t self;		/* its row in the `self` columns; 0, a row of zeroes, if none */
};

struct call_links {
	uint32_t first_child;
	uint32_t next_sibling : 30;
	uint32_t sorted : 1; /* its children are */
	uint32_t matched : 1;
};

enum call_order {
	CALLS_BY_WEIGHT, /* by call_tree_width(), widest first; then by name */
	CALLS_BY_NAME,
};

struct call_tree {
	unsigned int flags;
	uint32_t limit;	      /* on `count`; call_tree_prune() enforces it */
	struct totals totals; /* of the ranges that call_tree_add() was given */

	struct call_node *nodes;
	uint32_t count;
	GPtrArray *locations;	  /* by their `index` */
	unsigned int numbering;	  /* changes whenever those indexes do */
	struct time_steps *steps; /* of SIDE_NOW; or NULL */

	/* The rest is private. */
	uint32_t capacity;
	uint32_t *slots; /* a hash table of the nodes that do not come right after their parent */
	uint32_t slot_mask;
	uint32_t slots_used;
	GHashTable *location_set;
	struct index_map frames; /* their locations, with CALLS_REFILLED */
	GPtrArray *labels;
	GHashTable *label_indexes;
	GArray *self[SIDE_COUNT]; /* a column may end before `self_rows` */
	uint32_t self_rows;
	uint32_t pruning_parts;
	bool is_wide;
	GArray *copies; /* for adding to a wide tree; or NULL */
	char *rare;
	bool demangle;
	unsigned int qualifiers_version;

	/* From call_tree_sum(), by node. */
	struct call_weights *total[SIDE_COUNT]; /* NULL for a side without weight */
	struct call_links *links;
	enum call_order order;
	struct lazy_tree *lazy; /* or NULL */
};

struct call_tree *call_tree_new(unsigned int flags);
void call_tree_free(struct call_tree *tree); /* takes NULL */

/*
 * Raises the limit of a new tree if it is for an input, to 8 million nodes with the default
 * --history. Most files then need no pruning, or only one at the end. A live run spares the memory.
 */
void call_tree_widen(struct call_tree *tree, const struct settings *settings);

/*
 * After the last add, these prune a widened tree: to the usual limit, or only until `excess_of`,
 * the size of its output over the size allowed, is at most 1. Neither goes below the usual limit.
 */
void call_tree_narrow(struct call_tree *tree);
void call_tree_narrow_to_fit(struct call_tree *tree, double (*excess_of)(const void *context),
			     const void *context);

/* Drops a labelled tree's stacks and labels. Its locations stay, and keep their indexes. */
void call_tree_empty(struct call_tree *tree);

/*
 * Adds the query's samples whose innermost frame passes the filter to SIDE_NOW, each as
 * command, [mark,] outermost frame ... innermost frame, with a node for each inlined function.
 * The command is the process's or the thread's name, by sort_order_command_key(). It prunes.
 */
void call_tree_add(struct call_tree *tree, struct history *history, const struct query *query);

typedef void label_reader(struct scan *scan, const struct entry *entry, struct label_set *labels);

/*
 * For a scan's visitor with a CALLS_LABELLED tree: adds the entry under its labels, and prunes.
 * get_labels() fills in a label set whose texts the tree takes over. It is called once for each
 * `key` (below 2^62) in an epoch. The scan's memo is the tree's.
 */
void call_tree_add_entry(struct call_tree *tree, struct scan *scan, const struct entry *entry,
			 uint64_t key, label_reader *get_labels);

/*
 * Gives JIT frames the names that their maps have by now: a JVM tells them only as it exits. Call
 * it after the last add and before reading. It changes every index, unless there is no such frame.
 */
void call_tree_name_jit(struct call_tree *tree);

/* Before an add, gives managed functions the names that they have now. No index changes. */
void call_tree_update_names(struct call_tree *tree, struct qualifiers *qualifiers);

/* These return the index of the tree's own copy. The second keeps only symbol, dso and kind. */
uint32_t call_tree_intern(struct call_tree *tree, const struct location *location);
uint32_t call_tree_intern_function(struct call_tree *tree, const struct location *location);

/* These return a node, which they make unless it is there. The last takes over the texts. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t location, bool inlined);
uint32_t call_tree_add_name(struct call_tree *tree, uint32_t parent, enum frame_kind kind,
			    const char *name);
uint32_t call_tree_add_rare(struct call_tree *tree, uint32_t parent);
uint32_t call_tree_add_labels(struct call_tree *tree, struct label_set *labels);

void call_tree_add_self(struct call_tree *tree, uint32_t node, enum call_side side,
			const struct call_weights *weights);

struct call_copy {
	enum call_side side; /* that gets the source's SIDE_NOW */
	/* May be NULL. It may change a location's names, which it lends; once for each location. */
	void (*rename)(void *context, struct location *location);
	void *context;
};

/* The index in `tree` of each of the source's locations. For g_free(). */
uint32_t *call_tree_copy_locations(struct call_tree *tree, const struct call_tree *source,
				   const struct call_copy *how);

/*
 * Adds all of `source`, which has no labels. It does not prune, and `totals` stay as they are. A
 * tree without steps gets those that come to its SIDE_NOW.
 */
void call_tree_copy(struct call_tree *tree, const struct call_tree *source,
		    const struct call_copy *how);

/*
 * If the tree has reached its limit, replaces the callers of the lightest stacks by one NAME_RARE
 * frame: heavy outer frames, [rare], innermost frame. No weight is lost, and the innermost frame
 * stays, so self is exact. Labelled trees first give up thread ids, addresses and process ids.
 * Returns whether it did anything, which changes every index.
 */
bool call_tree_prune(struct call_tree *tree);

/*
 * For a labelled tree that must be smaller than pruning can make it. Each call takes one thing from
 * its lightest parts: the names of label sets, then source lines, and at last whole functions,
 * which become NAME_RARE. The self of every other function stays exact. False if nothing is left.
 */
bool call_tree_coarsen(struct call_tree *tree);

/* The share of the weight, 0 to 1, in stacks that have a NAME_RARE frame; of the worst event. */
double call_tree_shortened(const struct call_tree *tree);

static inline uint32_t call_tree_parent(const struct call_tree *tree, uint32_t node)
{
	return tree->nodes[node].parent;
}

/* Such a node has labels in place of a location. */
static inline bool call_tree_has_labels(const struct call_tree *tree, uint32_t node)
{
	return tree->flags & CALLS_LABELLED && node != CALL_ROOT &&
	       tree->nodes[node].parent == CALL_ROOT;
}

static inline const struct label_set *call_tree_labels(const struct call_tree *tree, uint32_t node)
{
	return tree->labels->pdata[tree->nodes[node].location];
}

static inline const struct location *call_tree_location(const struct call_tree *tree, uint32_t node)
{
	return tree->locations->pdata[tree->nodes[node].location];
}

/* By its name, so also in a profile that was shortened before it was written. */
static inline bool call_tree_is_rare(const struct call_tree *tree, uint32_t node)
{
	return !call_tree_has_labels(tree, node) &&
	       call_tree_location(tree, node)->symbol == tree->rare &&
	       call_tree_location(tree, node)->kind != FRAME_COMMAND;
}

/* Of the stacks that end at the node. */
static inline const struct call_weights *call_tree_self(const struct call_tree *tree, uint32_t node,
							enum call_side side)
{
	const uint32_t row = tree->nodes[node].self;

	return &g_array_index(tree->self[side], struct call_weights,
			      row < tree->self[side]->len ? row : 0);
}

/* By node: what passes through it, as a part in 2^48 of its event's weight. For g_free(). */
uint64_t *call_tree_shares(const struct call_tree *tree);

typedef bool location_test(const struct location *location, const void *context);

/*
 * Prepares the four calls below, until the tree next changes; it must have no labels. With
 * `matches`, only stacks in which some location matches have weight, on both sides.
 */
void call_tree_sum(struct call_tree *tree, enum call_order order, location_test *matches,
		   const void *context);

/* Of the stacks that pass through the node or end there. */
static inline const struct call_weights *call_tree_total(const struct call_tree *tree,
							 uint32_t node, enum call_side side)
{
	return tree->total[side] ? &tree->total[side][node] : call_tree_self(tree, node, side);
}

/* The weight that a view gives the node, and the part of it that ends there. */
static inline uint64_t call_tree_width(const struct call_tree *tree, uint32_t node)
{
	return call_tree_total(tree, node, SIDE_NOW)->weight +
	       (tree->flags & CALLS_DELTA ? call_tree_total(tree, node, SIDE_BEFORE)->weight : 0);
}

static inline uint64_t call_tree_self_width(const struct call_tree *tree, uint32_t node)
{
	return call_tree_self(tree, node, SIDE_NOW)->weight +
	       (tree->flags & CALLS_DELTA ? call_tree_self(tree, node, SIDE_BEFORE)->weight : 0);
}

/* Whether the stacks that end at the node passed `matches`. */
static inline bool call_tree_matched(const struct call_tree *tree, uint32_t node)
{
	return tree->links[node].matched;
}

/* For those who sum: makes the node its parent's first child. */
static inline void call_tree_link(struct call_tree *tree, uint32_t node)
{
	struct call_links *parent = &tree->links[tree->nodes[node].parent];

	tree->links[node].next_sibling = parent->first_child;
	parent->first_child = node;
}

/* Few nodes are ever shown, so children are put in order only when they are first asked for. */
uint32_t call_tree_first_child(const struct call_tree *tree, uint32_t node);

static inline uint32_t call_tree_next_sibling(const struct call_tree *tree, uint32_t node)
{
	return tree->links[node].next_sibling;
}
