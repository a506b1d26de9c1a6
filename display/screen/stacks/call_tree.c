#include "display/screen/stacks/call_tree.h"

#include "display/screen/frame/zoom.h"
#include "display/screen/stacks/stack_tree.h"

#define TOTAL_END 6
#define SELF_END 14
#define NAME_START 16

struct call_tree {
	struct stack_tree *tree;
	bool inverted;
	GHashTable *open; /* paths */
	GPtrArray *lines;
	struct cursor cursor;
	uint64_t followed; /* a path; 0 stays at the top */
};

struct call_tree *call_tree_new(void)
{
	struct call_tree *view = g_new0(struct call_tree, 1);

	view->open = g_hash_table_new(NULL, NULL);
	view->lines = g_ptr_array_new();
	return view;
}

void call_tree_free(struct call_tree *view)
{
	g_ptr_array_unref(view->lines);
	g_hash_table_unref(view->open);
	stack_tree_free(view->tree);
	g_free(view);
}

static bool is_open(const struct call_tree *view, const struct stack_node *node)
{
	return g_hash_table_contains(view->open, GSIZE_TO_POINTER(node->path));
}

static void set_open(struct call_tree *view, const struct stack_node *node, bool open)
{
	if (open)
		g_hash_table_add(view->open, GSIZE_TO_POINTER(node->path));
	else
		g_hash_table_remove(view->open, GSIZE_TO_POINTER(node->path));
}

static void list_children(struct call_tree *view, const struct stack_node *node)
{
	for (struct stack_node *child = node->first_child; child; child = child->next_sibling) {
		if (child->path == view->followed)
			view->cursor.index = view->lines->len;
		g_ptr_array_add(view->lines, child);
		if (is_open(view, child))
			list_children(view, child);
	}
}

static void arrange(struct call_tree *view)
{
	g_ptr_array_set_size(view->lines, 0);
	if (!view->followed)
		view->cursor.index = 0;
	if (view->tree)
		list_children(view, &view->tree->root);
	view->cursor.index = MAX(MIN(view->cursor.index, (int)view->lines->len - 1), 0);
}

static const struct stack_node *selected(const struct call_tree *view)
{
	return view->lines->len ? view->lines->pdata[view->cursor.index] : NULL;
}

static void call_tree_ask(struct scene *scene, struct history *history)
{
	struct call_tree *view = scene->call_tree;

	stack_tree_free(view->tree);
	view->tree =
		stack_tree_new(scene, history, view->inverted ? STACKS_INVERTED : STACKS_BY_WEIGHT);
	arrange(view);
}

static void open_heavy(struct call_tree *view, const struct stack_node *node, double least)
{
	for (node = node->first_child; node && (double)node->weight >= least;
	     node = node->next_sibling) {
		set_open(view, node, true);
		open_heavy(view, node, least);
	}
}

/* It ends where most of the weight stops. */
static const struct stack_node *open_hot_path(struct call_tree *view, const struct stack_node *node)
{
	for (; node->first_child && node->first_child->weight > node->ending;
	     node = node->first_child)
		set_open(view, node, true);
	return node;
}

void call_tree_act(struct scene *scene, int action)
{
	struct call_tree *view = scene->call_tree;
	const struct stack_node *node = selected(view);

	if (!node)
		return;
	if (action == CALL_TREE_HOT_PATH) {
		node = open_hot_path(view, node);
	} else if (action == CALL_TREE_OPEN_ALL) {
		open_heavy(view, &view->tree->root,
			   scene->settings->graph.threshold / 100 *
				   (double)scene->table->totals.weight);
	} else if (action == CALL_TREE_CLOSE_ALL || action == CALL_TREE_INVERT) {
		g_hash_table_remove_all(view->open);
		view->inverted ^= action == CALL_TREE_INVERT;
		scene->must_ask |= action == CALL_TREE_INVERT;
		node = &view->tree->root;
	} else if (action == CALL_TREE_CLOSE && !(node->first_child && is_open(view, node))) {
		node = node->depth > 1 ? node->parent : node;
	} else {
		set_open(view, node, action == CALL_TREE_OPEN || !is_open(view, node));
	}
	view->followed = node->path;
	arrange(view);
}

static void put_share(const struct scene *scene, struct grid *grid, int end, int y, uint64_t weight)
{
	char figure[FIGURE_SIZE];

	figures_fixed(figure, figures_percent(weight, scene->table->totals.weight), 1, "%");
	if (weight)
		grid_put_right(grid, end, y, scene_share_style(scene, weight), figure);
}

static void draw_line(const struct scene *scene, struct grid *grid, int y, int hidden_depth,
		      const struct stack_node *node)
{
	const struct call_tree *view = scene->call_tree;
	int x = NAME_START + MAX(node->depth - 1 - hidden_depth, 0);

	put_share(scene, grid, TOTAL_END, y, node->weight);
	if (!view->inverted)
		put_share(scene, grid, SELF_END, y, node->ending);
	if (node->first_child)
		grid_put(grid, x, y, 1, STYLE_FAINT, is_open(view, node) ? "-" : "+");
	x = grid_put(grid, x + 2, y, grid->width,
		     node->dso ? scene_code_style(node->kind) : STYLE_STRONG, node->name);
	if (node->dso)
		grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, node->dso);
}

static void call_tree_draw(struct scene *scene, struct area area)
{
	struct call_tree *view = scene->call_tree;
	struct grid *grid = area.grid;
	int y = area.top, end = area.top + area.height, hidden_depth;

	if (stack_tree_explain(view->tree, scene, area))
		return;
	if (area.height > 1) {
		grid_paint(grid, y, STYLE_TITLE);
		grid_put_right(grid, TOTAL_END, y, STYLE_TITLE, view->inverted ? "Self" : "Total");
		grid_put_right(grid, SELF_END, y, STYLE_TITLE, view->inverted ? "" : "Self");
		grid_put(grid, NAME_START, y++, grid->width, STYLE_TITLE,
			 view->inverted ? "Bottom up: functions, then their callers" : "Top down");
	}
	cursor_fit(&view->cursor, end - y, view->lines->len);
	/* Deep in the tree, the outer levels give up their indentation. */
	hidden_depth = MAX(selected(view)->depth - grid->width / 4, 0);
	for (int i = view->cursor.top; i < (int)view->lines->len && y < end; i++, y++) {
		draw_line(scene, grid, y, hidden_depth, view->lines->pdata[i]);
		if (i == view->cursor.index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void call_tree_move(struct scene *scene, enum motion motion)
{
	struct call_tree *view = scene->call_tree;

	cursor_move(&view->cursor, motion, view->lines->len);
	view->followed = motion != MOTION_FIRST && selected(view) ? selected(view)->path : 0;
}

static void call_tree_toggle(struct scene *scene)
{
	call_tree_act(scene, CALL_TREE_TOGGLE);
}

static void call_tree_back(struct scene *scene)
{
	if (!zoom_out(scene))
		scene->view = &functions_view;
}

const struct view call_tree_view = {
	.title = "Call tree",
	.ask = call_tree_ask,
	.draw = call_tree_draw,
	.move = call_tree_move,
	.open = call_tree_toggle,
	.back = call_tree_back,
};
