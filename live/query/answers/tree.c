#include "live/query/answers/tree.h"

#include "live/query/grouping.h"

struct growing {
	struct grouping grouping;
	enum tree_direction direction;
	struct tree **trees;
	uint64_t visits;
	uint64_t *last_visits; /* by row, so that a recursive stack counts once */
	GPtrArray *places;     /* of the entry, innermost first */
	struct place partial;
};

static struct tree *child_for(struct tree *parent, const struct place *place)
{
	struct tree **link = &parent->first_child, *child;

	while ((child = *link) && (child->symbol != place->symbol || child->dso != place->dso))
		link = &child->next_sibling;
	if (child) {
		*link = child->next_sibling;
		child->inlined &= place->outer != NULL;
	} else {
		child = g_new0(struct tree, 1);
		child->symbol = g_ref_string_acquire(place->symbol);
		child->dso = g_ref_string_acquire(place->dso);
		child->kind = place->kind;
		child->jit = place->jit;
		child->inlined = place->outer != NULL;
		child->parent = parent;
	}
	/* To the front, where the hot ones are found soonest. */
	child->next_sibling = parent->first_child;
	parent->first_child = child;
	return child;
}

static void add_path(struct tree *tree, const struct place **places, int from, int end, int step,
		     const struct entry *entry)
{
	tree->weight += entry->weight;
	tree->samples += entry->samples;
	for (int i = from; i != end; i += step) {
		tree = child_for(tree, places[i]);
		tree->weight += entry->weight;
		tree->samples += entry->samples;
	}
	tree->ending += entry->weight;
}

static uint32_t row_of(struct grouping *grouping, uint32_t group, const struct place *place)
{
	return grouping_row(grouping, group, grouping_site(grouping, place));
}

static void grow(struct scan *scan, const struct entry *entry)
{
	struct growing *growing = (struct growing *)scan;
	bool self_only = tree_is_of_self(growing->direction);
	bool nearest =
		growing->direction == TREE_CALLERS || growing->direction == TREE_INNER_CALLEES;
	int step = growing->direction == TREE_CALLEES || growing->direction == TREE_INNER_CALLEES
			   ? -1
			   : 1;
	int search = nearest ? -step : step;
	struct grouping *grouping = &growing->grouping;
	uint32_t group = grouping_group(grouping, entry);
	struct legend *legend = scan->legend;
	const struct place **places;
	uint32_t row;
	int depth, end;

	if (group == ROW_NONE)
		return;
	row = row_of(grouping, group, legend_place(legend, entry->stack));
	if (self_only && row == ROW_NONE)
		return;
	g_ptr_array_set_size(growing->places, 0);
	for (struct place_walk walk = legend_walk(legend, entry->stack); walk.place;
	     walk = legend_walk_on(legend, walk))
		g_ptr_array_add(growing->places, walk.place);
	depth = growing->places->len;
	if (scan_stack_end(entry) == STACK_PARTIAL)
		g_ptr_array_add(growing->places, &growing->partial);
	places = (const struct place **)growing->places->pdata;
	end = (int)growing->places->len;

	if (growing->direction == TREE_SELF_PATHS) {
		add_path(growing->trees[row], places, end - 1, -1, -1, entry);
		return;
	}
	growing->visits++;
	end = step > 0 ? end : -1;
	for (int i = search > 0 ? 0 : depth - 1; i >= 0 && i < depth && !(self_only && i);
	     i += search) {
		row = row_of(grouping, group, places[i]);
		if (row == ROW_NONE || growing->last_visits[row] == growing->visits)
			continue;
		growing->last_visits[row] = growing->visits;
		add_path(growing->trees[row], places, i + step, end, step, entry);
	}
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
	scan_run(&growing.grouping.scan, history);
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
	struct tree *rare = child_for(tree, &(struct place){ .symbol = name, .dso = name });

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
