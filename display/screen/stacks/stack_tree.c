#include "display/screen/stacks/stack_tree.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/frame/window.h"

static const char *const marks[STACK_END_COUNT] = {
	[STACK_TRUNCATED] = "[truncated]",
	[STACK_BROKEN] = "[broken]",
};

struct planting {
	struct stack_tree *tree;
	const char *wanted;
	bool inverted;
	bool of_baseline;
};

static guint node_hash(const void *key)
{
	const struct stack_node *node = key;

	return (uintptr_t)node->parent / 16 * 31 + (uintptr_t)node->name / 16;
}

static gboolean node_equal(const void *left, const void *right)
{
	const struct stack_node *a = left, *b = right;

	return a->parent == b->parent && a->name == b->name && a->dso == b->dso;
}

static void node_free(void *data)
{
	struct stack_node *node = data;

	if (node->dso)
		g_ref_string_release((char *)node->name);
	g_free(node);
}

static uint64_t extend_path(uint64_t path, const char *name)
{
	for (; name && *name; name++)
		path = (path ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
	return path * UINT64_C(0x100000001b3);
}

/* What only the baseline has would have no width, so it gets no node. */
static struct stack_node *descend(const struct planting *planting, struct stack_node *parent,
				  struct named_frame frame, uint64_t weight)
{
	struct stack_node key = { frame.symbol, frame.dso,     frame.kind,
				  frame.jit,	frame.inlined, .parent = parent },
			  *node;

	if (!parent || !frame.symbol)
		return parent;
	node = g_hash_table_lookup(planting->tree->nodes, &key);
	if (!node && !planting->of_baseline) {
		key.path = extend_path(extend_path(parent->path + 1, key.name), key.dso);
		/* The digest lends a JIT frame's name only for the visit. */
		if (key.dso)
			g_ref_string_acquire((char *)key.name);
		key.depth = parent->depth + 1;
		key.next_sibling = parent->first_child;
		node = parent->first_child = g_memdup2(&key, sizeof(key));
		g_hash_table_add(planting->tree->nodes, node);
	}
	if (node && !planting->of_baseline)
		node->inlined &= frame.inlined;
	if (node)
		*(planting->of_baseline ? &node->before : &node->weight) += weight;
	return node;
}

static bool stack_matches(const struct named_stack *stack, const char *wanted)
{
	for (size_t i = 0; *wanted && i < stack->depth; i++)
		if (search_matches(stack->frames[i].symbol, wanted) ||
		    search_matches(stack->frames[i].dso, wanted))
			return true;
	return search_matches(stack->comm, wanted);
}

static void plant(void *context, const struct named_stack *stack)
{
	const struct planting *planting = context;
	struct stack_node *node = &planting->tree->root;
	size_t count = stack->depth + 2;

	if (!stack_matches(stack, planting->wanted))
		return;
	*(planting->of_baseline ? &node->before : &node->weight) += stack->weight;
	for (size_t step = 0; step < count; step++) {
		size_t i = planting->inverted ? count - 1 - step : step;
		struct named_frame frame = { .symbol = i ? marks[stack->end] : stack->comm };

		node = descend(planting, node, i < 2 ? frame : stack->frames[i - 2], stack->weight);
		if (node && !i)
			node->is_command = true;
	}
	if (!planting->of_baseline)
		node->ending += stack->weight;
}

static int compare_last_first(const void *left, const void *right, void *by_name)
{
	const struct stack_node *a = *(void *const *)left, *b = *(void *const *)right;

	if (!by_name && a->weight != b->weight)
		return a->weight < b->weight ? -1 : 1;
	return strcmp(b->name, a->name) ?: g_strcmp0(b->dso, a->dso);
}

static void sort_children(struct stack_node *node, enum stack_order order, GPtrArray *scratch)
{
	g_ptr_array_set_size(scratch, 0);
	for (struct stack_node *child = node->first_child; child; child = child->next_sibling)
		g_ptr_array_add(scratch, child);
	g_ptr_array_sort_with_data(scratch, compare_last_first,
				   GINT_TO_POINTER(order == STACKS_BY_NAME));
	node->first_child = NULL;
	for (size_t i = 0; i < scratch->len; i++) {
		struct stack_node *child = scratch->pdata[i];

		child->next_sibling = node->first_child;
		node->first_child = child;
	}
	for (struct stack_node *child = node->first_child; child; child = child->next_sibling)
		sort_children(child, order, scratch);
}

static struct digest *add_range(struct planting planting, struct history *history,
				const struct query *query)
{
	struct digest *digest = digest_new();

	digest_add(digest, history, query);
	digest_foreach(digest, plant, &planting);
	return digest;
}

struct stack_tree *stack_tree_new(const struct scene *scene, struct history *history,
				  enum stack_order order, const char *wanted)
{
	g_autoptr(GPtrArray) scratch = g_ptr_array_new();
	struct stack_tree *tree = g_new0(struct stack_tree, 1);
	struct planting planting = { tree, wanted, .inverted = order == STACKS_INVERTED };

	tree->root.name = "all";
	tree->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
	tree->now = add_range(planting, history, &scene->query);
	if (scene->baseline.marked) {
		struct query query = window_with_stacks(scene, baseline_query(scene));

		planting.of_baseline = true;
		tree->baseline = add_range(planting, history, &query);
		if (!digest_totals(tree->baseline)->span)
			g_clear_pointer(&tree->baseline, digest_free);
	}
	sort_children(&tree->root, order, scratch);
	return tree;
}

void stack_tree_free(struct stack_tree *tree)
{
	if (!tree)
		return;
	g_hash_table_unref(tree->nodes);
	digest_free(tree->baseline);
	digest_free(tree->now);
	g_free(tree);
}

static gboolean has_path(void *node, void *value G_GNUC_UNUSED, void *path)
{
	return ((const struct stack_node *)node)->path == *(uint64_t *)path;
}

const struct stack_node *stack_tree_find(const struct stack_tree *tree, uint64_t path)
{
	return path ? g_hash_table_find(tree->nodes, has_path, &path) : &tree->root;
}

void stack_tree_describe(const struct stack_node *node, struct row *row)
{
	*row = (struct row){ .kind = node->kind };
	if (node->dso) {
		row->values[SORT_SYMBOL] = node->name;
		row->values[SORT_DSO] = node->dso;
	}
	for (; node; node = node->parent)
		if (node->is_command)
			row->values[SORT_COMM] = node->name;
}
