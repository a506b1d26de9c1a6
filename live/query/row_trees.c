#include "live/query/row_trees.h"

#include "live/query/row_grouping.h"

/* Steps along a stack whose innermost place comes first. */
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

struct growing {
	struct grouping grouping;
	enum tree_direction direction;
	struct tree **trees;
	uint64_t visits;
	uint64_t *last_visits; /* by row, so that a recursive stack counts once */
	GPtrArray *locations;  /* of the entry, innermost first */
	struct location partial;
};

static struct tree *child_for(struct tree *parent, const struct location *location)
{
	struct tree **link = &parent->first_child, *child;

	while ((child = *link) &&
	       (child->symbol != location->symbol || child->dso != location->dso))
		link = &child->next_sibling;
	if (child) {
		*link = child->next_sibling;
		child->inlined &= location->outer != NULL;
	} else {
		child = g_new0(struct tree, 1);
		child->symbol = g_ref_string_acquire(location->symbol);
		child->dso = g_ref_string_acquire(location->dso);
		child->kind = location->kind;
		child->jit = location->kind == FRAME_JIT;
		child->inlined = location->outer != NULL;
		child->parent = parent;
	}
	/* To the front, where the hot ones are found soonest. */
	child->next_sibling = parent->first_child;
	parent->first_child = child;
	return child;
}

/* The places from `from` on, to the stack's end in that direction. */
static void add_path(struct tree *tree, const GPtrArray *locations, int from, int step,
		     const struct entry *entry)
{
	tree->weight += entry->weight;
	tree->samples += entry->samples;
	for (int i = from; i >= 0 && i < (int)locations->len; i += step) {
		tree = child_for(tree, locations->pdata[i]);
		tree->weight += entry->weight;
		tree->samples += entry->samples;
	}
	tree->ending += entry->weight;
}

static uint32_t row_of(struct grouping *grouping, uint32_t group, const struct location *location)
{
	return grouping_row(grouping, group, grouping_code_key(grouping, location));
}

/* Returns the stack's depth, which leaves out the mark after a partial one. */
static int list_locations(struct growing *growing, const struct entry *entry)
{
	struct epoch_symbols *symbols = growing->grouping.scan.symbols;
	int depth = 0;

	g_ptr_array_set_size(growing->locations, 0);
	for (struct stack_walk walk = stack_walk_begin(symbols, entry->stack); walk.location;
	     walk = stack_walk_next(symbols, walk), depth++)
		g_ptr_array_add(growing->locations, walk.location);
	if (scan_stack_end(entry) == STACK_PARTIAL)
		g_ptr_array_add(growing->locations, &growing->partial);
	return depth;
}

/* Each row that has a frame among the innermost `depth` gets one path. */
static void add_paths(struct growing *growing, uint32_t group, int depth, const struct entry *entry)
{
	const struct way *way = &ways[growing->direction];

	growing->visits++;
	for (int i = way->search == OUTWARD ? 0 : depth - 1; i >= 0 && i < depth;
	     i += way->search) {
		uint32_t row = row_of(&growing->grouping, group, growing->locations->pdata[i]);

		if (row == ROW_NONE || growing->last_visits[row] == growing->visits)
			continue;
		growing->last_visits[row] = growing->visits;
		add_path(growing->trees[row], growing->locations, i + way->path, way->path, entry);
	}
}

static void grow(struct scan *scan, const struct entry *entry)
{
	struct growing *growing = (struct growing *)scan;
	bool of_self = tree_is_of_self(growing->direction);
	uint32_t group = grouping_group(&growing->grouping, entry), row;
	int depth;

	if (group == ROW_NONE)
		return;
	row = row_of(&growing->grouping, group, node_location(scan->symbols, entry->stack));
	if (of_self && row == ROW_NONE)
		return;
	depth = list_locations(growing, entry);
	if (growing->direction == TREE_SELF_PATHS)
		add_path(growing->trees[row], growing->locations, (int)growing->locations->len - 1,
			 INWARD, entry);
	else
		add_paths(growing, group, of_self ? MIN(depth, 1) : depth, entry);
}

static int compare_lightest_first(const void *left, const void *right)
{
	const struct tree *a = *(struct tree *const *)left, *b = *(struct tree *const *)right;

	if (a->weight != b->weight)
		return a->weight < b->weight ? -1 : 1;
	return a->symbol != b->symbol ? strcmp(b->symbol, a->symbol) : strcmp(b->dso, a->dso);
}

static void sort_children(struct tree *tree, GPtrArray *scratch)
{
	if (tree->first_child && tree->first_child->next_sibling) {
		g_ptr_array_set_size(scratch, 0);
		for (struct tree *child = tree->first_child; child; child = child->next_sibling)
			g_ptr_array_add(scratch, child);
		g_ptr_array_sort(scratch, compare_lightest_first);
		tree->first_child = NULL;
		for (size_t i = 0; i < scratch->len; i++) {
			struct tree *child = scratch->pdata[i];

			child->next_sibling = tree->first_child;
			tree->first_child = child;
		}
	}
	for (struct tree *child = tree->first_child; child; child = child->next_sibling)
		sort_children(child, scratch);
}

void trees_grow(struct history *history, const struct query *query, enum tree_direction direction,
		const struct row *rows, size_t count, struct tree **trees)
{
	g_autofree uint64_t *last_visits = g_new0(uint64_t, count);
	g_autoptr(GPtrArray) scratch = g_ptr_array_new();
	g_autoptr(GRefString) mark = g_ref_string_new_intern(NAME_PARTIAL);
	struct growing growing = {
		{}, direction, trees, 0, last_visits, scratch, { .symbol = mark, .dso = mark }
	};
	struct totals totals = {};

	grouping_init(&growing.grouping, query, &totals);
	growing.grouping.scan.visit = grow;
	for (size_t i = 0; i < count; i++) {
		grouping_add(&growing.grouping, &rows[i]);
		if (!trees[i])
			trees[i] = g_new0(struct tree, 1);
	}
	growing.grouping.closed = true;
	grouping_run(&growing.grouping, history);
	grouping_clear(&growing.grouping);
	for (size_t i = 0; i < count; i++)
		sort_children(trees[i], scratch);
}

void query_trees(struct history *history, const struct query *query, enum tree_direction direction,
		 const struct row *rows, size_t count, struct tree **trees)
{
	for (size_t i = 0; i < count; i++)
		trees[i] = NULL;
	trees_grow(history, query, direction, rows, count, trees);
}

static void add_rare(struct tree *tree, uint64_t weight, uint64_t samples)
{
	char *name = g_ref_string_new_intern(NAME_RARE);
	struct tree *rare = child_for(tree, &(struct location){ .symbol = name, .dso = name });

	rare->weight += weight;
	rare->samples += samples;
	rare->ending += weight;
	g_ref_string_release(name);
}

static void prune(struct tree *tree, uint64_t threshold)
{
	uint64_t pruned = 0, samples = 0;

	for (struct tree **link = &tree->first_child, *child; (child = *link);) {
		if (child->weight > threshold) {
			prune(child, threshold);
			link = &child->next_sibling;
		} else {
			pruned += child->weight;
			samples += child->samples;
			*link = child->next_sibling;
			tree_free(child);
		}
	}
	if (pruned)
		add_rare(tree, pruned, samples);
}

void tree_fold(struct tree *root, uint64_t threshold, uint64_t whole, uint64_t samples)
{
	g_autoptr(GPtrArray) scratch = g_ptr_array_new();

	if (whole > root->weight) {
		samples = MAX(samples, root->samples);
		add_rare(root, whole - root->weight, samples - root->samples);
		root->samples = samples;
		root->weight = whole;
	}
	prune(root, threshold);
	sort_children(root, scratch);
}

void tree_free(struct tree *root)
{
	if (!root)
		return;
	for (struct tree *child = root->first_child, *next; child; child = next) {
		next = child->next_sibling;
		tree_free(child);
	}
	if (root->symbol) {
		g_ref_string_release((char *)root->symbol);
		g_ref_string_release((char *)root->dso);
	}
	g_free(root);
}
