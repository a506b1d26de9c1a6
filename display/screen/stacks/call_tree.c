#include "display/screen/stacks/call_tree.h"

#include "display/screen/frame/baseline.h"
#include "display/screen/names.h"
#include "display/screen/stacks/stack_tree.h"

#define TOTAL_END 6
#define SELF_END 14
#define NAME_START 16

/* A node, or the line that stands for it and its lighter siblings. */
struct line {
	const struct stack_node *node;
	unsigned int folded; /* how many it stands for, or 0 */
	uint64_t weight;
};

struct call_tree {
	struct stack_tree *tree;
	bool inverted;
	GHashTable *open; /* paths */
	GArray *lines;
	double least; /* the weight of the threshold */
	struct caret cursor;
	uint64_t followed; /* a path; 0 stays at the top */
};

struct call_tree *call_tree_new(const struct settings *settings)
{
	struct call_tree *view = g_new0(struct call_tree, 1);

	view->open = g_hash_table_new(NULL, NULL);
	view->inverted = settings->graph.order_given && settings->graph.order == GRAPH_CALLEE_FIRST;
	view->lines = g_array_new(false, false, sizeof(struct line));
	return view;
}

void call_tree_free(struct call_tree *view)
{
	g_array_unref(view->lines);
	g_hash_table_unref(view->open);
	stack_tree_free(view->tree);
	g_free(view);
}

/* The folded line under a node goes by the complement of that node's path. */
static uint64_t path_of(const struct line *line)
{
	return line->folded ? ~line->node->parent->path : line->node->path;
}

static bool is_open(const struct call_tree *view, uint64_t path)
{
	return g_hash_table_contains(view->open, GSIZE_TO_POINTER(path));
}

static void set_open(struct call_tree *view, uint64_t path, bool open)
{
	if (open)
		g_hash_table_add(view->open, GSIZE_TO_POINTER(path));
	else
		g_hash_table_remove(view->open, GSIZE_TO_POINTER(path));
}

static void add_line(struct call_tree *view, struct line line)
{
	if (path_of(&line) == view->followed)
		view->cursor.index = view->lines->len;
	g_array_append_val(view->lines, line);
}

static void list_children(struct call_tree *view, const struct stack_node *node)
{
	const struct stack_node *child = stack_tree_children(view->tree, node);
	bool shows_all = is_open(view, ~node->path) || (double)node->weight < view->least;
	struct line rest;

	for (; child && child->weight && (shows_all || (double)child->weight >= view->least);
	     child = child->next_sibling) {
		add_line(view, (struct line){ child, 0, child->weight });
		if (is_open(view, child->path))
			list_children(view, child);
	}
	for (rest = (struct line){ .node = child }; child && child->weight;
	     child = child->next_sibling) {
		rest.folded++;
		rest.weight += child->weight;
	}
	if (rest.folded)
		add_line(view, rest);
}

static void arrange(struct call_tree *view)
{
	g_array_set_size(view->lines, 0);
	if (!view->followed)
		view->cursor.index = 0;
	list_children(view, &view->tree->root);
	view->cursor.index = MAX(MIN(view->cursor.index, (int)view->lines->len - 1), 0);
}

static const struct line *line_at(const struct call_tree *view, int index)
{
	return &g_array_index(view->lines, struct line, index);
}

static const struct line *selected(const struct call_tree *view)
{
	return view->lines->len ? line_at(view, view->cursor.index) : NULL;
}

static void call_tree_search(struct scene *scene)
{
	g_autofree char *wanted = g_utf8_casefold(scene->search->str, -1);
	struct call_tree *view = scene->call_tree;

	stack_tree_filter(view->tree, wanted);
	view->least = scene->settings->graph.threshold / 100 * (double)view->tree->root.weight;
	arrange(view);
}

static void call_tree_ask(struct scene *scene, struct history *history)
{
	struct call_tree *view = scene->call_tree;

	stack_tree_free(view->tree);
	view->tree =
		stack_tree_new(scene, history, view->inverted ? STACKS_INVERTED : STACKS_BY_WEIGHT);
	call_tree_search(scene);
}

static void open_heavy(struct call_tree *view, const struct stack_node *node)
{
	for (node = stack_tree_children(view->tree, node);
	     node && node->weight && (double)node->weight >= view->least;
	     node = node->next_sibling) {
		set_open(view, node->path, true);
		open_heavy(view, node);
	}
}

/* It ends where most of the weight stops. */
static uint64_t open_hot_path(struct call_tree *view, const struct stack_node *node)
{
	for (; stack_tree_children(view->tree, node) && node->first_child->weight > node->ending;
	     node = node->first_child) {
		set_open(view, node->path, true);
		if ((double)node->first_child->weight < view->least)
			set_open(view, ~node->path, true);
	}
	return node->path;
}

void call_tree_act(struct scene *scene, int action)
{
	struct call_tree *view = scene->call_tree;
	const struct line *line = selected(view);
	uint64_t path;

	if (!line)
		return;
	view->followed = path = path_of(line);
	if (action == CALL_TREE_OPEN_ALL) {
		open_heavy(view, &view->tree->root);
	} else if (action == CALL_TREE_CLOSE_ALL || action == CALL_TREE_INVERT) {
		g_hash_table_remove_all(view->open);
		view->inverted ^= action == CALL_TREE_INVERT;
		scene->must_ask |= action == CALL_TREE_INVERT;
		view->followed = 0;
	} else if (action == CALL_TREE_CLOSE && !(line->node->first_child && is_open(view, path))) {
		view->followed = line->node->depth > 1 ? line->node->parent->path : path;
	} else if (action == CALL_TREE_HOT_PATH && !line->folded) {
		view->followed = open_hot_path(view, line->node);
	} else {
		set_open(view, path, action == CALL_TREE_OPEN || !is_open(view, path));
		view->followed = line->node->path;
	}
	arrange(view);
}

static bool is_fractal(const struct scene *scene)
{
	return scene->settings->graph.style == GRAPH_FRACTAL;
}

void call_tree_toggle_shares(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->settings->graph.style = is_fractal(scene) ? GRAPH_GRAPH : GRAPH_FRACTAL;
}

static void put_share(const struct scene *scene, struct grid *grid, int end, int y,
		      const struct stack_node *parent, uint64_t weight)
{
	uint64_t whole =
		is_fractal(scene) && parent->parent ? parent->weight : scene->totals.weight;
	char figure[FIGURE_SIZE];

	figures_fixed(figure, figures_percent(weight, whole), 1, "%");
	if (weight)
		grid_put_right(grid, end, y, scene_share_style(scene, weight), figure);
}

/* A filtered line cannot tell which of the baseline's stacks would have matched below it. */
static bool is_compared(const struct scene *scene)
{
	return scene->call_tree->tree->compared && !scene->search->len;
}

static void put_change(const struct scene *scene, struct grid *grid, int y,
		       const struct stack_node *node)
{
	char figure[FIGURE_SIZE];

	change_spell(figure, baseline_measure(scene),
		     stack_tree_change(scene->call_tree->tree, scene, node), 1);
	grid_put_right(grid, SELF_END, y, STYLE_PLAIN, figure);
}

static void draw_line(const struct scene *scene, struct grid *grid, int y, int hidden_depth,
		      const struct line *line)
{
	const struct call_tree *view = scene->call_tree;
	const struct stack_node *node = line->node;
	int x = NAME_START + MAX(node->depth - 1 - hidden_depth, 0);

	put_share(scene, grid, TOTAL_END, y, node->parent, line->weight);
	if (line->folded) {
		g_autofree char *text = g_strdup_printf("+ (%u below %g%%)", line->folded,
							scene->settings->graph.threshold);

		grid_put(grid, x, y, grid->width, STYLE_FAINT, text);
		return;
	}
	if (is_compared(scene))
		put_change(scene, grid, y, node);
	else if (!view->inverted)
		put_share(scene, grid, SELF_END, y, node->parent, node->ending);
	if (node->first_child)
		grid_put(grid, x, y, 1, STYLE_FAINT, is_open(view, node->path) ? "-" : "+");
	x = names_put(grid, x + 2, y, grid->width,
		      node->dso ? scene_code_style(node->kind) : STYLE_STRONG, node->name);
	if (node->dso)
		grid_put(grid, x + 2, y, grid->width, STYLE_FAINT,
			 node->inlined ? "inlined" : node->dso);
}

static void draw_titles(const struct scene *scene, struct grid *grid, int y)
{
	bool inverted = scene->call_tree->inverted;
	int x;

	grid_paint(grid, y, STYLE_TITLE);
	grid_put_right(grid, TOTAL_END, y, STYLE_TITLE, inverted ? "Self" : "Total");
	grid_put_right(grid, SELF_END, y, STYLE_TITLE,
		       is_compared(scene) ? "Change"
		       : inverted	  ? ""
					  : "Self");
	x = grid_put(grid, NAME_START, y, grid->width, STYLE_TITLE,
		     inverted ? "Bottom up: functions, then their callers" : "Top down");
	if (is_fractal(scene))
		grid_put(grid, x, y, grid->width, STYLE_TITLE, "; shares of the parent");
}

static void call_tree_draw(struct scene *scene, struct area area)
{
	struct call_tree *view = scene->call_tree;
	struct grid *grid = area.grid;
	int y = area.top, end = area.top + area.height, hidden_depth;

	if (!view->lines->len) {
		scene_explain(scene, area, "The filters hide every stack.");
		return;
	}
	if (area.height > 1)
		draw_titles(scene, grid, y++);
	caret_fit(&view->cursor, end - y, view->lines->len);
	view->cursor.y = y;
	/* Deep in the tree, the outer levels give up their indentation. */
	hidden_depth = MAX(selected(view)->node->depth - grid->width / 4, 0);
	for (int i = view->cursor.top; i < (int)view->lines->len && y < end; i++, y++) {
		draw_line(scene, grid, y, hidden_depth, line_at(view, i));
		if (i == view->cursor.index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void call_tree_move(struct scene *scene, enum motion motion)
{
	struct call_tree *view = scene->call_tree;

	caret_move(&view->cursor, motion, view->lines->len);
	view->followed = motion != MOTION_FIRST && selected(view) ? path_of(selected(view)) : 0;
}

static bool call_tree_point(struct scene *scene, int x G_GNUC_UNUSED, int y)
{
	struct call_tree *view = scene->call_tree;

	if (!caret_point(&view->cursor, y, view->lines->len))
		return false;
	view->followed = path_of(selected(view));
	return true;
}

static bool call_tree_selected(const struct scene *scene, struct row *row)
{
	const struct line *line = selected(scene->call_tree);

	if (!line || line->folded)
		return false;
	stack_tree_describe(scene, line->node, row);
	return true;
}

static void call_tree_toggle(struct scene *scene)
{
	call_tree_act(scene, CALL_TREE_TOGGLE);
}

const struct view call_tree_view = {
	.title = "Call tree",
	.needs_stacks = true,
	.compares = true,
	.search = call_tree_search,
	.ask = call_tree_ask,
	.draw = call_tree_draw,
	.move = call_tree_move,
	.open = call_tree_toggle,
	.back = scene_back,
	.point = call_tree_point,
	.selected = call_tree_selected,
};
