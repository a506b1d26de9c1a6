#include "display/screen/views/stack_tree.h"

#include "display/screen/compare_mode.h"
#include "display/screen/time_window.h"
#include "display/text/stack_end_names.h"

struct planting {
	struct stack_tree *tree;
	GPtrArray *trail; /* the nodes of the last stack, which the next one often begins with */
	bool of_baseline;
	bool ignores_objects;
};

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

static struct stack_node *find_namesake(const struct stack_node *parent, const char *name)
{
	struct stack_node *child = parent->first_child;

	while (child && child->name != name)
		child = child->next_sibling;
	return child;
}

/* What only the baseline has would have no width, so it gets no node. */
static struct stack_node *find_child(const struct planting *planting, struct stack_node *parent,
				     const struct named_frame *frame)
{
	struct stack_node key = { frame->symbol, frame->dso,	 frame->kind,
				  frame->jit,	 frame->inlined, .parent = parent };
	GPtrArray *trail = planting->trail;
	struct stack_node *node =
		parent->depth < (int)trail->len ? trail->pdata[parent->depth] : NULL;

	if (node && node_equal(node, &key))
		return node;
	node = g_hash_table_lookup(planting->tree->nodes, &key);
	if (!node && planting->ignores_objects)
		node = find_namesake(parent, key.name);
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
	g_ptr_array_set_size(trail, parent->depth);
	g_ptr_array_add(trail, node);
	return node;
}

static void add_before(struct stack_node *node, const struct named_stack *stack)
{
	node->before += stack->weight;
	node->cpu_time_before += stack->cpu_time;
}

static void plant(void *context, const struct named_stack *stack)
{
	const struct planting *planting = context;
	struct stack_node *node = &planting->tree->root;
	size_t count = stack->depth + 2;

	if (planting->of_baseline)
		add_before(node, stack);
	for (size_t step = 0; step < count; step++) {
		size_t i = planting->tree->order == STACKS_INVERTED ? count - 1 - step : step;
		struct named_frame outer = { .symbol =
						     i ? stack_end_mark(stack->end) : stack->comm };
		const struct named_frame *frame = i < 2 ? &outer : &stack->frames[i - 2];

		if (!frame->symbol)
			continue;
		node = find_child(planting, node, frame);
		if (!node)
			return;
		node->is_command = !i;
		node->inlined &= frame->inlined || planting->of_baseline;
		if (planting->of_baseline)
			add_before(node, stack);
	}
	if (planting->of_baseline)
		return;
	node->unfiltered_ending += stack->weight;
	node->unfiltered_ending_cpu_time += stack->cpu_time;
}

static int compare_last_first(const void *left, const void *right, void *by_name)
{
	const struct stack_node *a = *(void *const *)left, *b = *(void *const *)right;

	if (!by_name && a->weight != b->weight)
		return a->weight < b->weight ? -1 : 1;
	return strcmp(b->name, a->name) ?: g_strcmp0(b->dso, a->dso);
}

const struct stack_node *stack_tree_children(const struct stack_tree *tree,
					     const struct stack_node *parent)
{
	struct stack_node *node = (struct stack_node *)parent;
	g_autoptr(GPtrArray) children = NULL;

	if (node->sorted)
		return node->first_child;
	children = g_ptr_array_new();
	for (struct stack_node *child = node->first_child; child; child = child->next_sibling)
		g_ptr_array_add(children, child);
	g_ptr_array_sort_with_data(children, compare_last_first,
				   GINT_TO_POINTER(tree->order == STACKS_BY_NAME));
	node->first_child = NULL;
	for (size_t i = 0; i < children->len; i++) {
		struct stack_node *child = children->pdata[i];

		child->next_sibling = node->first_child;
		node->first_child = child;
	}
	node->sorted = true;
	return node->first_child;
}

/* Below a node that matches, all do, as they do for an empty `wanted`. */
static void weigh(struct stack_node *node, const char *wanted)
{
	if (*wanted && node->parent &&
	    (search_matches(node->name, wanted) ||
	     (node->dso && search_matches(node->dso, wanted))))
		wanted = "";
	node->weight = node->ending = *wanted ? 0 : node->unfiltered_ending;
	node->cpu_time = *wanted ? 0 : node->unfiltered_ending_cpu_time;
	node->sorted = false;
	for (struct stack_node *child = node->first_child; child; child = child->next_sibling) {
		weigh(child, wanted);
		node->weight += child->weight;
		node->cpu_time += child->cpu_time;
	}
}

void stack_tree_filter(struct stack_tree *tree, const char *wanted)
{
	weigh(&tree->root, wanted);
}

static void add_digest(const struct digest *digest, struct planting planting)
{
	g_autoptr(GPtrArray) trail = g_ptr_array_new();

	planting.trail = trail;
	digest_foreach(digest, plant, &planting);
}

static void add_baseline(struct stack_tree *tree, const struct ui_state *ui,
			 struct history *history)
{
	const struct query query = window_with_stacks(ui, compare_mode_query(ui));
	struct digest *window = digest_new();
	const struct digest *digest = ui->baseline.digest ?: window;

	if (!ui->baseline_events)
		digest_add(window, history, &query);
	add_digest(digest, (struct planting){ .tree = tree,
					      .of_baseline = true,
					      .ignores_objects = change_ignores_objects(
						      compare_mode_measure(ui)) });
	tree->before = *digest_totals(digest);
	tree->compared = ui->baseline.digest || tree->before.span;
	digest_free(window);
}

struct stack_tree *stack_tree_new(const struct ui_state *ui, struct history *history,
				  enum stack_order order)
{
	struct stack_tree *tree = g_new0(struct stack_tree, 1);

	tree->root.name = "all";
	tree->order = order;
	tree->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
	tree->now = digest_new();
	digest_add(tree->now, history, &ui->query);
	add_digest(tree->now, (struct planting){ .tree = tree });
	if (ui->baseline.marked)
		add_baseline(tree, ui, history);
	weigh(&tree->root, "");
	return tree;
}

double stack_tree_change(const struct stack_tree *tree, const struct ui_state *ui,
			 const struct stack_node *node)
{
	const struct row now = { .self = node->weight, .cpu_time = node->cpu_time };
	const struct row before = { .self = node->before, .cpu_time = node->cpu_time_before };

	return compare_mode_change(ui, digest_totals(tree->now), &now, &tree->before, &before);
}

void stack_tree_free(struct stack_tree *tree)
{
	if (!tree)
		return;
	g_hash_table_unref(tree->nodes);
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

void stack_tree_describe(const struct ui_state *ui, const struct stack_node *node, struct row *row)
{
	*row = (struct row){ .kind = node->kind };
	if (node->dso) {
		row->values[SORT_SYMBOL] = node->name;
		row->values[SORT_DSO] = node->dso;
	}
	for (; node; node = node->parent)
		if (node->is_command)
			row->values[sort_order_command_key(&ui->query.sort)] = node->name;
}
