#include "live/query/lazy_tree.h"

#define PREFETCH_AHEAD 8

/* Of a node's stacks that go on, each at the frame of a child. */
struct cursors {
	struct stack_cursor *first;
	uint32_t count;
};

/* A child of the node that is being opened. */
struct child {
	struct call_weights total;
	struct call_weights self;
	uint32_t location; /* in the list */
	uint32_t going_on;
	uint32_t at; /* where the next of those goes */
	bool called; /* and not inlined, in some stack */
};

struct lazy_tree {
	struct call_tree *tree;
	struct stack_list *list;
	int step;
	uint32_t summed;      /* the nodes that have links and totals */
	uint32_t capacity;    /* of those */
	GPtrArray *of_tops;   /* by node: a GArray of its cursors, which those below share out */
	GArray *cursors;      /* by node; none once it is open */
	GArray *children;     /* of the node that is being opened */
	uint32_t *child_of;   /* by the list's location: its index there plus one, or 0 */
	GArray *destinations; /* by cursor of that node: its child */
	GArray *unsorted;
};

/* Gives the tree's new nodes their links, and totals of zero. */
static void link_new_nodes(struct lazy_tree *lazy)
{
	struct call_tree *tree = lazy->tree;

	if (tree->count > lazy->capacity) {
		lazy->capacity = 2 * tree->count;
		tree->links = g_renew(struct call_links, tree->links, lazy->capacity);
		tree->total[SIDE_NOW] =
			g_renew(struct call_weights, tree->total[SIDE_NOW], lazy->capacity);
	}
	for (uint32_t i = lazy->summed; i < tree->count; i++) {
		tree->links[i] = (struct call_links){ .matched = true };
		tree->total[SIDE_NOW][i] = (struct call_weights){};
		if (i != CALL_ROOT)
			call_tree_link(tree, i);
	}
	lazy->summed = tree->count;
	g_array_set_size(lazy->cursors, tree->count);
}

void lazy_tree_begin(struct call_tree *tree, struct stack_list *list, int step,
		     enum call_order order)
{
	struct lazy_tree *lazy = g_new(struct lazy_tree, 1);

	*lazy = (struct lazy_tree){
		.tree = tree,
		.list = stack_list_ref(list),
		.step = step,
		.of_tops = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.cursors = g_array_new(false, true, sizeof(struct cursors)),
		.children = g_array_new(false, true, sizeof(struct child)),
		.child_of = g_new0(uint32_t, list->names->locations->len),
		.destinations = g_array_new(false, false, sizeof(uint32_t)),
		.unsorted = g_array_new(false, false, sizeof(struct stack_cursor)),
	};
	while (lazy->of_tops->len < tree->count)
		g_ptr_array_add(lazy->of_tops,
				g_array_new(false, false, sizeof(struct stack_cursor)));
	tree->lazy = lazy;
	tree->order = order;
	link_new_nodes(lazy);
}

void lazy_tree_free(struct lazy_tree *lazy)
{
	if (!lazy)
		return;
	g_array_unref(lazy->unsorted);
	g_array_unref(lazy->destinations);
	g_free(lazy->child_of);
	g_array_unref(lazy->children);
	g_array_unref(lazy->cursors);
	g_ptr_array_unref(lazy->of_tops);
	stack_list_unref(lazy->list);
	g_free(lazy);
}

static struct cursors *cursors_of(const struct lazy_tree *lazy, uint32_t node)
{
	return &g_array_index(lazy->cursors, struct cursors, node);
}

static void add_to_totals(struct call_tree *tree, uint32_t node, const struct call_weights *weights)
{
	for (; node != CALL_ROOT; node = call_tree_parent(tree, node))
		call_weights_add(&tree->total[SIDE_NOW][node], weights);
	call_weights_add(&tree->total[SIDE_NOW][CALL_ROOT], weights);
}

void lazy_tree_add_self(struct call_tree *tree, uint32_t node, const struct call_weights *weights)
{
	if (node >= tree->lazy->summed)
		link_new_nodes(tree->lazy);
	call_tree_add_self(tree, node, SIDE_NOW, weights);
	add_to_totals(tree, node, weights);
}

void lazy_tree_add(struct call_tree *tree, uint32_t top, uint32_t stack, int32_t position)
{
	const struct lazy_tree *lazy = tree->lazy;
	const struct call_weights *weights = &stack_list_at(lazy->list, stack)->weights;
	struct stack_cursor cursor = { .stack = stack };
	GArray *cursors = lazy->of_tops->pdata[top];

	if (!stack_cursor_seek(&cursor, lazy->list, position, lazy->step)) {
		lazy_tree_add_self(tree, top, weights);
		return;
	}
	g_array_append_val(cursors, cursor);
	*cursors_of(lazy, top) = (struct cursors){ (void *)cursors->data, cursors->len };
	add_to_totals(tree, top, weights);
}

static struct child *child_at(const struct lazy_tree *lazy, uint32_t index)
{
	return &g_array_index(lazy->children, struct child, index);
}

static inline uint32_t find_child(struct lazy_tree *lazy, uint32_t location)
{
	if (G_UNLIKELY(!lazy->child_of[location])) {
		const struct child child = { .location = location };

		lazy->child_of[location] = g_array_append_val(lazy->children, child)->len;
	}
	return lazy->child_of[location] - 1;
}

/* Sums up the children, and moves each cursor on. Returns how many are left, at the front. */
static uint32_t take_step(struct lazy_tree *lazy, struct cursors cursors)
{
	uint32_t *destinations = (void *)g_array_set_size(lazy->destinations, cursors.count)->data;
	const struct stack_list *list = lazy->list;
	uint32_t left = 0;

	for (uint32_t i = 0; i < cursors.count; i++) {
		const struct stack_cursor *ahead =
			&cursors.first[MIN(i + PREFETCH_AHEAD, cursors.count - 1)];
		struct stack_cursor *cursor = &cursors.first[i];
		const struct call_weights *weights = &stack_list_at(list, cursor->stack)->weights;
		const uint32_t frame = stack_cursor_frame(cursor, list);
		const uint32_t index = find_child(lazy, stack_list_function(list, frame)->location);
		struct child *child = child_at(lazy, index);

		__builtin_prefetch(stack_list_at(list, ahead->stack));
		__builtin_prefetch(&g_array_index(list->frames, uint32_t, ahead->at));
		call_weights_add(&child->total, weights);
		child->called |= !frame_is_inlined(frame);
		cursors.first[left] = *cursor;
		if (stack_cursor_step(&cursors.first[left], list, lazy->step)) {
			child->going_on++;
			destinations[left++] = index;
		} else {
			call_weights_add(&child->self, weights);
		}
	}
	return left;
}

/* The cursors of a child stay in the order of their stacks, so memory is read forwards. */
static void sort_by_child(struct lazy_tree *lazy, struct cursors cursors)
{
	const uint32_t *destinations = (void *)lazy->destinations->data;
	const struct stack_cursor *unsorted;

	g_array_append_vals(g_array_set_size(lazy->unsorted, 0), cursors.first, cursors.count);
	unsorted = (void *)lazy->unsorted->data;
	for (uint32_t i = 0; i < cursors.count; i++)
		cursors.first[child_at(lazy, destinations[i])->at++] = unsorted[i];
}

void lazy_tree_open(const struct call_tree *read, uint32_t node)
{
	struct lazy_tree *lazy = read->lazy;
	struct call_tree *tree = lazy->tree;
	struct cursors cursors = *cursors_of(lazy, node);
	uint32_t at = 0;

	if (!cursors.count)
		return;
	cursors_of(lazy, node)->count = 0;
	cursors.count = take_step(lazy, cursors);
	for (uint32_t i = 0; i < lazy->children->len; i++) {
		struct child *child = child_at(lazy, i);
		const struct location *name = lazy->list->names->locations->pdata[child->location];
		const uint32_t made =
			call_tree_child(tree, node, call_tree_intern(tree, name), !child->called);

		link_new_nodes(lazy);
		call_tree_add_self(tree, made, SIDE_NOW, &child->self);
		call_weights_add(&tree->total[SIDE_NOW][made], &child->total);
		*cursors_of(lazy, made) = (struct cursors){ cursors.first + at, child->going_on };
		child->at = at;
		at += child->going_on;
		lazy->child_of[child->location] = 0;
	}
	if (lazy->children->len > 1)
		sort_by_child(lazy, cursors);
	g_array_set_size(lazy->children, 0);
}
