#include "live/query/row_trees.h"

#include "live/query/lazy_tree.h"

/* Trees are pruned between merges, and within one only once they are this many times too large. */
#define OVERGROWTH_MAX 4

static const struct way {
	int search; /* for the row's frame, from one end of the stack */
	int path;   /* from there on */
} ways[] = {
	[TREE_SELF_CALLERS] = { .search = OUTWARD, .path = OUTWARD },
	[TREE_SELF_PATHS] = { .search = OUTWARD, .path = INWARD },
	[TREE_CALLERS] = { .search = INWARD, .path = OUTWARD },
	[TREE_CALLEES] = { .search = INWARD, .path = INWARD },
	[TREE_INNER_CALLEES] = { .search = OUTWARD, .path = INWARD },
};

/* A stack's part in a row's tree: from a position to the stack's end, in the way's direction. */
struct path {
	uint32_t top;
	uint32_t stack;
	int32_t from;
};

struct path_search {
	struct row_trees *trees;
	struct stack_list *list;
	void (*add)(struct path_search *search, const struct path *path);
	uint32_t *numbers;     /* by row of the list's grouping: its index in `tops` */
	uint32_t *last_stacks; /* by the same, plus one, so that a recursive stack counts once */
	bool *is_wanted;       /* by the list's function: some row has its code key */
	uint32_t *firsts;      /* from stack_list_find(), for those; NULL for trees of self */
	uint64_t least;	       /* a lighter row needs no paths */
	GArray *frames;	       /* of the stack */
	uint32_t *locations;   /* from the list's to the tree's, or 0 */
	bool has_rare;	       /* the input was shortened already */
	uint64_t shortened;    /* the weight that this puts under NAME_RARE */
};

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
	stack_list_unref(trees->stacks);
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

static bool prune(struct row_trees *trees)
{
	const struct call_tree *tree = trees->calls;

	if (!call_tree_prune(trees->calls))
		return false;
	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++)
		if (call_tree_parent(tree, i) == CALL_ROOT)
			g_array_index(trees->tops, uint32_t, call_tree_location(tree, i)->line) = i;
	return true;
}

static uint32_t frame_at(const struct path_search *search, int32_t position)
{
	return g_array_index(search->frames, uint32_t, position);
}

static bool has_position(const struct path_search *search, int32_t position)
{
	return (uint32_t)position < search->frames->len;
}

static void add_path_now(struct path_search *search, const struct path *path)
{
	const int step = ways[search->trees->direction].path;
	const struct stack_list *list = search->list;
	struct call_tree *tree = search->trees->calls;
	uint32_t node = path->top;

	for (int32_t i = path->from; has_position(search, i); i += step) {
		const uint32_t frame = frame_at(search, i);
		uint32_t *location = &search->locations[stack_list_function(list, frame)->location];

		if (!*location)
			*location = call_tree_intern(tree, stack_list_location(list, frame));
		node = call_tree_child(tree, node, *location, frame_is_inlined(frame));
	}
	call_tree_add_self(tree, node, SIDE_NOW, &stack_list_at(list, path->stack)->weights);
}

static void add_path_lazily(struct path_search *search, const struct path *path)
{
	const int step = ways[search->trees->direction].path;
	const struct stack_list *list = search->list;

	lazy_tree_add(search->trees->calls, path->top, path->stack, path->from);
	for (int32_t i = path->from; search->has_rare && has_position(search, i); i += step)
		if (stack_list_location(list, frame_at(search, i))->symbol == list->names->rare)
			search->shortened += stack_list_at(list, path->stack)->weights.weight;
}

static bool may_have_paths(const struct path_search *search, uint32_t stack)
{
	const struct stack_list *list = search->list;
	struct stack_cursor innermost = { .stack = stack };

	if (search->firsts)
		return search->firsts[stack] != STACK_NO_MATCH;
	stack_cursor_seek(&innermost, list, (int32_t)stack_list_at(list, stack)->length - 1,
			  OUTWARD);
	return search->is_wanted[stack_cursor_frame(&innermost, list) / 2];
}

/* For a wanted function at that position. */
static inline void add_path(struct path_search *search, uint32_t stack, int32_t at,
			    uint32_t code_key)
{
	const struct row_trees *trees = search->trees;
	struct stack_list *list = search->list;
	const uint32_t row =
		grouping_row(&list->grouping, stack_list_head(list, stack)->group, code_key);

	if (row == ROW_NONE || search->last_stacks[row] == stack + 1)
		return;
	search->last_stacks[row] = stack + 1;
	search->add(search,
		    &(struct path){ g_array_index(trees->tops, uint32_t, search->numbers[row]),
				    stack,
				    trees->direction == TREE_SELF_PATHS
					    ? 0
					    : at + ways[trees->direction].path });
}

/* Each row that has a frame in the stack gets one path. For self, only the innermost counts. */
static void add_paths(struct path_search *search, uint32_t stack)
{
	const int step = ways[search->trees->direction].search;
	int32_t count, at;

	if (!may_have_paths(search, stack))
		return;
	stack_list_read(search->list, stack, search->frames);
	count = tree_is_of_self(search->trees->direction) ? 1 : (int32_t)search->frames->len;
	for (at = step == INWARD ? 0 : (int32_t)search->frames->len - 1; count--; at += step) {
		const uint32_t frame = frame_at(search, at);

		if (search->is_wanted[frame / 2])
			add_path(search, stack, at,
				 stack_list_function(search->list, frame)->code_key);
	}
}

/* With only one row, the stack need not be read whole. */
static void add_sole_path(struct path_search *search, uint32_t stack)
{
	const struct stack_list *list = search->list;
	uint32_t at = search->firsts[stack];

	if (at == STACK_NO_MATCH)
		return;
	if (ways[search->trees->direction].search == OUTWARD)
		at = stack_list_find_last(list, stack, search->is_wanted);
	add_path(search, stack, (int32_t)at, grouping_cell(&list->grouping, 0)->code_key);
}

static uint64_t weight_of(const struct row_trees *trees, const struct row *row)
{
	return tree_is_of_self(trees->direction) ? row->self : row->children;
}

/* Makes the rows' tops. The list gets no more stacks, and further searches have the same rows. */
static void search_begin(struct path_search *search, struct stack_list *list,
			 const struct row *rows, size_t count)
{
	const struct call_tree *tree = search->trees->calls;
	struct grouping *grouping = &list->grouping;
	g_autofree bool *by_code_key = g_new0(bool, grouping->code_keys.count + count);

	search->list = list;
	for (uint32_t i = 0; i < list->functions->len; i++)
		search->has_rare |= stack_list_location(list, 2 * i)->symbol == tree->rare;
	/* The share that is shortened is one of all rows. */
	if (search->has_rare)
		search->least = 0;
	search->numbers = g_new(uint32_t, count);
	search->last_stacks = g_new0(uint32_t, count);
	search->is_wanted = g_new(bool, list->functions->len);
	search->frames = g_array_new(false, false, sizeof(uint32_t));
	search->locations = g_new0(uint32_t, list->names->locations->len);
	for (size_t i = 0; i < count; i++) {
		const uint32_t row = grouping_add(grouping, &rows[i]);
		const uint32_t top = make_top(search->trees, &rows[i]);

		search->numbers[row] = call_tree_location(tree, top)->line;
		by_code_key[grouping_cell(grouping, row)->code_key] |=
			weight_of(search->trees, &rows[i]) >= search->least;
	}
	grouping->closed = true;
	for (uint32_t i = 0; i < list->functions->len; i++) {
		const uint32_t code_key = stack_list_function(list, 2 * i)->code_key;

		search->is_wanted[i] = code_key != ROW_NONE && by_code_key[code_key];
	}
	if (!tree_is_of_self(search->trees->direction))
		search->firsts = stack_list_find(list, search->is_wanted);
}

static void search_end(struct path_search *search)
{
	g_free(search->locations);
	g_array_unref(search->frames);
	g_free(search->firsts);
	g_free(search->is_wanted);
	g_free(search->last_stacks);
	g_free(search->numbers);
}

/* For trees that are empty. Returns the weight that they have under NAME_RARE. */
static uint64_t fill_lazily(struct row_trees *trees, struct stack_list *list,
			    const struct row *rows, size_t count, uint64_t least)
{
	struct path_search search = { trees, .add = add_path_lazily, .least = least };

	search_begin(&search, list, rows, count);
	lazy_tree_begin(trees->calls, ways[trees->direction].path, CALLS_BY_WEIGHT);
	lazy_tree_set_list(trees->calls, list, &(struct call_copy){ .side = SIDE_NOW });
	if (trees->direction == TREE_CALLEES)
		lazy_tree_bundle(trees->calls);
	for (uint32_t stack = 0; count && stack < list->stacks->len; stack++) {
		if (count == 1 && search.firsts && !search.has_rare)
			add_sole_path(&search, stack);
		else
			add_paths(&search, stack);
	}
	search_end(&search);
	return search.shortened;
}

void row_trees_merge(struct row_trees *trees, const struct row *rows, size_t count)
{
	struct path_search search = { trees, .add = add_path_now };
	struct stack_list *list = g_steal_pointer(&trees->stacks);
	const struct call_tree *tree = trees->calls;

	prune(trees);
	search_begin(&search, list, rows, count);
	for (uint32_t stack = 0; stack < list->stacks->len; stack++) {
		if (tree->count / OVERGROWTH_MAX > tree->limit && prune(trees))
			memset(search.locations, 0, list->names->locations->len * sizeof(uint32_t));
		add_paths(&search, stack);
	}
	search_end(&search);
	stack_list_unref(list);
}

void row_trees_add(struct row_trees *trees, struct history *history, const struct query *query)
{
	rows_update_names(trees->numbers, history_qualify_names(history),
			  &trees->qualifiers_version);
	call_tree_update_names(trees->calls, &history->cache.qualifiers);
	if (!trees->stacks)
		trees->stacks = stack_list_new(STACKS_OF_ROWS, query);
	stack_list_add(trees->stacks, history, query->from, query->to);
}

struct row_trees *row_trees_of(struct stack_list *stacks, enum tree_direction direction,
			       const struct row *rows, size_t count)
{
	struct row_trees *trees = row_trees_new(direction);

	fill_lazily(trees, stacks, rows, count, 0);
	return trees;
}

struct row_trees *query_row_trees(struct history *history, const struct query *query,
				  enum tree_direction direction, const struct row *rows,
				  size_t count)
{
	struct stack_list *stacks = query_stack_list(history, query, STACKS_OF_ROWS);
	struct row_trees *trees = row_trees_of(stacks, direction, rows, count);

	stack_list_unref(stacks);
	return trees;
}

/*
 * What the row's tree should hold. No row counts the samples of its children, so that is a guess.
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
	/* It stays clear of the reader's rounding. */
	const uint64_t least = (uint64_t)(0.99 * trees->threshold / 100 * (double)totals->weight);
	struct call_tree *tree = trees->calls;
	g_autofree bool *is_counted = NULL;
	uint64_t all = 0, shortened = 0;
	bool filled = false;

	if (trees->tops->len) {
		row_trees_merge(trees, rows, count);
		call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	} else {
		shortened = fill_lazily(trees, trees->stacks, rows, count, least);
	}
	is_counted = g_new0(bool, tree->count);
	for (size_t i = 0; i < count; i++) {
		const uint32_t top = row_trees_top(trees, &rows[i]);
		const struct call_weights held = *call_tree_total(tree, top, SIDE_NOW);
		struct call_weights rest = whole_of(trees, &rows[i], totals);

		is_counted[top] = true;
		all += MAX(rest.weight, held.weight);
		if (rest.weight <= held.weight || (tree->lazy && rest.weight < least))
			continue;
		rest.weight -= held.weight;
		rest.samples -= MIN(rest.samples, held.samples);
		if (tree->lazy)
			lazy_tree_add_self(tree, call_tree_add_rare(tree, top), &rest);
		else
			call_tree_add_self(tree, call_tree_add_rare(tree, top), SIDE_NOW, &rest);
		filled = !tree->lazy;
	}
	if (filled)
		call_tree_sum(tree, CALLS_BY_WEIGHT, NULL, NULL);
	return (double)(shortened + weigh_shortened(tree, is_counted)) / (double)MAX(all, 1);
}
