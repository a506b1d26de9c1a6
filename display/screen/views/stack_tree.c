#include "display/screen/views/stack_tree.h"

#include "display/screen/compare_mode.h"
#include "display/screen/time_window.h"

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
				     const struct location *frame, bool inlined)
{
	struct stack_node key = { frame->symbol, frame->dso,
				  frame->kind,	 frame->kind == FRAME_JIT,
				  inlined,	 .parent = parent };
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

static void add_before(struct stack_node *node, const struct call_weights *stack)
{
	node->before += stack->weight;
	node->cpu_time_before += stack->cpu_time;
}

static void plant(const struct planting *planting, const struct call_tree *calls, uint32_t last)
{
	const struct call_weights *stack = call_tree_self(calls, last, SIDE_NOW);
	g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
	struct stack_node *node = &planting->tree->root;

	for (; last != CALL_ROOT; last = call_tree_parent(calls, last))
		g_array_append_val(path, last);
	if (planting->of_baseline)
		add_before(node, stack);
	for (size_t step = 0; step < path->len; step++) {
		uint32_t at = g_array_index(
			path, uint32_t,
			planting->tree->order == STACKS_INVERTED ? step : path->len - 1 - step);

		node = find_child(planting, node, call_tree_location(calls, at),
				  calls->nodes[at].inlined);
		if (!node)
			return;
		node->is_command = node->kind == FRAME_COMMAND;
		node->inlined &= calls->nodes[at].inlined || planting->of_baseline;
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

static void add_stacks(struct call_tree *stacks, struct planting planting)
{
	g_autoptr(GPtrArray) trail = g_ptr_array_new();

	planting.trail = trail;
	call_tree_name_jit(stacks);
	for (uint32_t i = CALL_ROOT; i < stacks->count; i++)
		if (stacks->nodes[i].self)
			plant(&planting, stacks, i);
}

static void add_baseline(struct stack_tree *tree, const struct ui_state *ui,
			 struct history *history)
{
	const struct query query = window_with_stacks(ui, compare_mode_query(ui));
	struct call_tree *window = call_tree_new(CALLS_MARK_ENDS);
	struct call_tree *stacks = ui->baseline.stacks ?: window;

	if (!ui->baseline_events)
		call_tree_add(window, history, &query);
	add_stacks(stacks, (struct planting){ .tree = tree,
					      .of_baseline = true,
					      .ignores_objects = change_ignores_objects(
						      compare_mode_measure(ui)) });
	tree->before = stacks->totals;
	tree->compared = ui->baseline.stacks || tree->before.span;
	call_tree_free(window);
}

struct stack_tree *stack_tree_new(const struct ui_state *ui, struct history *history,
				  enum stack_order order)
{
	struct stack_tree *tree = g_new0(struct stack_tree, 1);

	tree->root.name = "all";
	tree->order = order;
	tree->nodes = g_hash_table_new_full(node_hash, node_equal, node_free, NULL);
	tree->now = call_tree_new(CALLS_MARK_ENDS);
	call_tree_add(tree->now, history, &ui->query);
	add_stacks(tree->now, (struct planting){ .tree = tree });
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

	return compare_mode_change(ui, &tree->now->totals, &now, &tree->before, &before);
}

void stack_tree_free(struct stack_tree *tree)
{
	if (!tree)
		return;
	g_hash_table_unref(tree->nodes);
	call_tree_free(tree->now);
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
