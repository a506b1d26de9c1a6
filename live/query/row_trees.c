#include "live/query/row_trees.h"

#include "live/query/row_grouping.h"

/* Steps along a stack whose innermost function comes first. */
#define OUTWARD 1
#define INWARD (-1)

/* For the trees that start from one of the row's frames. */
static const struct way {
	int search; /* for that frame, from one end of the stack */
	int path;   /* from there on */
} ways[] = {
	[TREE_SELF_CALLERS] = { .search = OUTWARD, .path = OUTWARD },
	[TREE_CALLERS] = { .search = INWARD, .path = OUTWARD },
	[TREE_CALLEES] = { .search = INWARD, .path = INWARD },
	[TREE_INNER_CALLEES] = { .search = OUTWARD, .path = INWARD },
};

struct stack_function {
	const struct location *cached;
	uint32_t location; /* in the tree */
};

struct tree_scan {
	struct grouping grouping;
	struct row_trees *trees;
	uint32_t *tops; /* by row of the grouping */
	uint64_t visits;
	uint64_t *last_visits;	    /* by row, so that a recursive stack counts once */
	GArray *functions;	    /* of the entry, innermost first */
	struct index_map locations; /* from the symbol cache's to the tree's */
	struct location partial;
};

static const struct stack_function *function_at(const struct tree_scan *scan, int index)
{
	return &g_array_index(scan->functions, struct stack_function, index);
}

/* The functions from `from` on, to the stack's end in that direction. */
static void add_path(const struct tree_scan *scan, uint32_t row, int from, int step,
		     const struct entry *entry)
{
	struct call_tree *tree = scan->trees->calls;
	uint32_t node = scan->tops[row];

	for (int i = from; i >= 0 && i < (int)scan->functions->len; i += step)
		node = call_tree_child(tree, node, function_at(scan, i)->location,
				       function_at(scan, i)->cached->outer);
	call_tree_add_self(tree, node, SIDE_NOW, &CALL_WEIGHTS_OF(entry));
}

static uint32_t row_of(struct grouping *grouping, uint32_t group, const struct location *location)
{
	return grouping_row(grouping, group, grouping_code_key(grouping, location));
}

static void list_function(struct tree_scan *scan, const struct location *cached)
{
	uint32_t *index = index_map_at(&scan->locations, cached->index);
	struct stack_function function = { .cached = cached };

	if (*index == INDEX_NONE)
		*index = call_tree_intern_function(scan->trees->calls, cached);
	function.location = *index;
	g_array_append_val(scan->functions, function);
}

/* Returns the stack's depth, which leaves out the mark after a partial one. */
static int list_functions(struct tree_scan *scan, const struct entry *entry)
{
	struct epoch_symbols *symbols = scan->grouping.scan.symbols;
	int depth = 0;

	g_array_set_size(scan->functions, 0);
	for (struct stack_walk walk = stack_walk_begin(symbols, entry->stack); walk.location;
	     walk = stack_walk_next(symbols, walk), depth++)
		list_function(scan, walk.location);
	if (scan_stack_end(entry) == STACK_PARTIAL)
		list_function(scan, &scan->partial);
	return depth;
}

/* Each row that has a frame among the innermost `depth` gets one path. */
static void add_paths(struct tree_scan *scan, uint32_t group, int depth, const struct entry *entry)
{
	const struct way *way = &ways[scan->trees->direction];

	scan->visits++;
	for (int i = way->search == OUTWARD ? 0 : depth - 1; i >= 0 && i < depth;
	     i += way->search) {
		uint32_t row = row_of(&scan->grouping, group, function_at(scan, i)->cached);

		if (row == ROW_NONE || scan->last_visits[row] == scan->visits)
			continue;
		scan->last_visits[row] = scan->visits;
		add_path(scan, row, i + way->path, way->path, entry);
	}
}

static void add_entry(struct scan *base, const struct entry *entry)
{
	struct tree_scan *scan = (struct tree_scan *)base;
	bool of_self = tree_is_of_self(scan->trees->direction);
	uint32_t group = grouping_group(&scan->grouping, entry), row;
	int depth;

	if (group == ROW_NONE)
		return;
	row = row_of(&scan->grouping, group, node_location(base->symbols, entry->stack));
	if (of_self && row == ROW_NONE)
		return;
	depth = list_functions(scan, entry);
	if (scan->trees->direction == TREE_SELF_PATHS)
		add_path(scan, row, (int)scan->functions->len - 1, INWARD, entry);
	else
		add_paths(scan, group, of_self ? MIN(depth, 1) : depth, entry);
}

struct row_trees *row_trees_new(enum tree_direction direction)
{
	struct row_trees *trees = g_new(struct row_trees, 1);

	*trees = (struct row_trees){
		.calls = call_tree_new(CALLS_JOIN_INLINED |
				       (ways[direction].path == OUTWARD ? CALLS_INVERTED : 0)),
		.direction = direction,
		.numbers = g_hash_table_new_full(row_hash, row_equal, row_free, NULL),
		.tops = g_array_new(false, false, sizeof(uint32_t)),
	};
	return trees;
}

void row_trees_free(struct row_trees *trees)
{
	if (!trees)
		return;
	g_array_unref(trees->tops);
	g_hash_table_unref(trees->numbers);
	call_tree_free(trees->calls);
	g_free(trees);
}

uint32_t row_trees_top(const struct row_trees *trees, const struct row *row)
{
	void *number;

	if (!g_hash_table_lookup_extended(trees->numbers, row, NULL, &number))
		return CALL_ROOT;
	return g_array_index(trees->tops, uint32_t, GPOINTER_TO_UINT(number));
}

/* The location of a row's node has the row's number as its line. */
static uint32_t make_top(struct row_trees *trees, const struct row *row)
{
	struct location location = *call_tree_location(trees->calls, CALL_ROOT);
	uint32_t top = row_trees_top(trees, row);

	if (top != CALL_ROOT)
		return top;
	location.line = trees->tops->len;
	top = call_tree_child(trees->calls, CALL_ROOT, call_tree_intern(trees->calls, &location),
			      false);
	g_array_append_val(trees->tops, top);
	row_acquire_values(row);
	g_hash_table_insert(trees->numbers, g_memdup2(row, sizeof(*row)),
			    GUINT_TO_POINTER(location.line));
	return top;
}

static void prune(struct row_trees *trees)
{
	const struct call_tree *tree = trees->calls;

	if (!call_tree_prune(trees->calls))
		return;
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
		if (call_tree_parent(tree, i) == CALL_ROOT)
			g_array_index(trees->tops, uint32_t, call_tree_location(tree, i)->line) = i;
}

void row_trees_add(struct row_trees *trees, struct history *history, const struct query *query,
		   const struct row *rows, size_t count)
{
	g_autofree uint32_t *tops = g_new(uint32_t, count);
	g_autofree uint64_t *last_visits = g_new0(uint64_t, count);
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct stack_function));
	g_autoptr(GRefString) mark = g_ref_string_new_intern(NAME_PARTIAL);
	struct tree_scan scan = {
		.trees = trees,
		.tops = tops,
		.last_visits = last_visits,
		.functions = functions,
		.partial = { .symbol = mark, .dso = mark, .index = LOCATION_NONE },
	};
	struct totals totals = {};

	prune(trees);
	rows_update_names(trees->numbers, history_qualify_names(history),
			  &trees->qualifiers_version);
	call_tree_update_names(trees->calls, &history->cache.qualifiers);
	grouping_init(&scan.grouping, query, &totals);
	scan.grouping.scan.visit = add_entry;
	for (size_t i = 0; i < count; i++)
		tops[grouping_add(&scan.grouping, &rows[i])] = make_top(trees, &rows[i]);
	scan.grouping.closed = true;
	grouping_run(&scan.grouping, history);
	grouping_clear(&scan.grouping);
	index_map_clear(&scan.locations);
}

struct row_trees *query_row_trees(struct history *history, const struct query *query,
				  enum tree_direction direction, const struct row *rows,
				  size_t count)
{
	struct row_trees *trees = row_trees_new(direction);

	row_trees_add(trees, history, query, rows, count);
	call_tree_sum(trees->calls, CALLS_BY_WEIGHT, NULL, NULL);
	return trees;
}

/* What the row's tree should hold. No row counts the samples of its children, so that is a guess.
 */
static struct call_weights whole_of(const struct row_trees *trees, const struct row *row,
				    const struct totals *totals)
{
	if (tree_is_of_self(trees->direction))
		return (struct call_weights){ row->samples, row->self, 0 };
	return (struct call_weights){ (unsigned __int128)row->children * totals->samples /
					      MAX(totals->weight, 1),
				      row->children, 0 };
}

static uint64_t weigh_shortened(const struct call_tree *tree, const bool *is_counted)
{
	uint64_t weight = 0;

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		uint32_t top = i;

		if (!call_tree_is_rare(tree, i))
			continue;
		while (call_tree_parent(tree, top) != CALL_ROOT)
			top = call_tree_parent(tree, top);
		weight += is_counted[top] ? call_tree_total(tree, i, SIDE_NOW)->weight : 0;
	}
	return weight;
}

double row_trees_finish(struct row_trees *trees, const struct row *rows, size_t count,
			const struct totals *totals)
{
	struct call_tree *tree = trees->calls;
	const uint32_t nodes = tree->count;
	g_autofree bool *is_counted = g_new0(bool, nodes);
	uint64_t all = 0;
	bool filled = false;

	call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	for (size_t i = 0; i < count; i++) {
		const uint32_t top = row_trees_top(trees, &rows[i]);
		const struct call_weights held = *call_tree_total(tree, top, SIDE_NOW);
		struct call_weights rest = whole_of(trees, &rows[i], totals);

		is_counted[top] = true;
		all += MAX(rest.weight, held.weight);
		if (rest.weight <= held.weight)
			continue;
		rest.weight -= held.weight;
		rest.samples -= MIN(rest.samples, held.samples);
		call_tree_add_self(tree, call_tree_add_rare(tree, top), SIDE_NOW, &rest);
		filled = true;
	}
	if (filled)
		call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	return (double)weigh_shortened(tree, is_counted) / (double)MAX(all, 1);
}
