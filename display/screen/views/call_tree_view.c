/* The call tree view: all stacks of the window as an outline that opens and closes. */

#include "display/screen/compare_mode.h"
#include "display/screen/ui_state.h"
#include "display/screen/views/stack_tree.h"
#include "display/screen/widgets/shorten_name.h"

enum tree_view_action {
	TREE_VIEW_TOGGLE,
	TREE_VIEW_OPEN,
	TREE_VIEW_CLOSE, /* or go to the parent */
	TREE_VIEW_HOT_PATH,
	TREE_VIEW_OPEN_ALL, /* down to the threshold */
	TREE_VIEW_CLOSE_ALL,
	TREE_VIEW_INVERT,
};

#define TOTAL_END 6
#define SELF_END 14
#define NAME_START 16

/* A node, or the line that stands for it and its lighter siblings. */
struct line {
	const struct stack_node *node;
	unsigned int folded; /* how many it stands for, or 0 */
	uint64_t weight;
};

struct tree_view {
	struct stack_tree *tree;
	bool inverted;
	GHashTable *open; /* paths */
	GArray *lines;
	double least; /* the weight of the threshold */
	struct list_cursor cursor;
	uint64_t followed; /* a path; 0 stays at the top */
};

static struct tree_view *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &tree_view);
}

static void tree_view_init(void *state, const struct ui_state *ui)
{
	const struct settings *settings = ui->settings;
	struct tree_view *view = state;

	view->open = g_hash_table_new(NULL, NULL);
	view->inverted = settings->graph.order_given && settings->graph.order == GRAPH_CALLEE_FIRST;
	view->lines = g_array_new(false, false, sizeof(struct line));
}

static void tree_view_clear(void *state)
{
	struct tree_view *view = state;

	g_array_unref(view->lines);
	g_hash_table_unref(view->open);
	stack_tree_free(view->tree);
}

/* The folded line under a node goes by the complement of that node's path. */
static uint64_t path_of(const struct line *line)
{
	return line->folded ? ~line->node->parent->path : line->node->path;
}

static bool is_open(const struct tree_view *view, uint64_t path)
{
	return g_hash_table_contains(view->open, GSIZE_TO_POINTER(path));
}

static void set_open(struct tree_view *view, uint64_t path, bool open)
{
	if (open)
		g_hash_table_add(view->open, GSIZE_TO_POINTER(path));
	else
		g_hash_table_remove(view->open, GSIZE_TO_POINTER(path));
}

static void add_line(struct tree_view *view, struct line line)
{
	if (path_of(&line) == view->followed)
		view->cursor.index = view->lines->len;
	g_array_append_val(view->lines, line);
}

static void list_children(struct tree_view *view, const struct stack_node *node)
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

static void arrange(struct tree_view *view)
{
	g_array_set_size(view->lines, 0);
	if (!view->followed)
		view->cursor.index = 0;
	list_children(view, &view->tree->root);
	view->cursor.index = MAX(MIN(view->cursor.index, (int)view->lines->len - 1), 0);
}

static const struct line *line_at(const struct tree_view *view, int index)
{
	return &g_array_index(view->lines, struct line, index);
}

static const struct line *selected(const struct tree_view *view)
{
	return view->lines->len ? line_at(view, view->cursor.index) : NULL;
}

static void tree_view_search(struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct tree_view *view = state_of(ui);

	stack_tree_filter(view->tree, wanted);
	view->least = ui->settings->graph.threshold / 100 * (double)view->tree->root.weight;
	arrange(view);
}

static void tree_view_update(struct ui_state *ui, struct history *history)
{
	struct tree_view *view = state_of(ui);

	stack_tree_free(view->tree);
	view->tree =
		stack_tree_new(ui, history, view->inverted ? STACKS_INVERTED : STACKS_BY_WEIGHT);
	tree_view_search(ui);
}

static void open_heavy(struct tree_view *view, const struct stack_node *node)
{
	for (node = stack_tree_children(view->tree, node);
	     node && node->weight && (double)node->weight >= view->least;
	     node = node->next_sibling) {
		set_open(view, node->path, true);
		open_heavy(view, node);
	}
}

/* It ends where most of the weight stops. */
static uint64_t open_hot_path(struct tree_view *view, const struct stack_node *node)
{
	for (; stack_tree_children(view->tree, node) && node->first_child->weight > node->ending;
	     node = node->first_child) {
		set_open(view, node->path, true);
		if ((double)node->first_child->weight < view->least)
			set_open(view, ~node->path, true);
	}
	return node->path;
}

static void tree_view_act(struct ui_state *ui, int action)
{
	struct tree_view *view = state_of(ui);
	const struct line *line = selected(view);
	uint64_t path;

	if (!line)
		return;
	view->followed = path = path_of(line);
	if (action == TREE_VIEW_OPEN_ALL) {
		open_heavy(view, &view->tree->root);
	} else if (action == TREE_VIEW_CLOSE_ALL || action == TREE_VIEW_INVERT) {
		g_hash_table_remove_all(view->open);
		view->inverted ^= action == TREE_VIEW_INVERT;
		ui->must_update |= action == TREE_VIEW_INVERT;
		view->followed = 0;
	} else if (action == TREE_VIEW_CLOSE && !(line->node->first_child && is_open(view, path))) {
		view->followed = line->node->depth > 1 ? line->node->parent->path : path;
	} else if (action == TREE_VIEW_HOT_PATH && !line->folded) {
		view->followed = open_hot_path(view, line->node);
	} else {
		set_open(view, path, action == TREE_VIEW_OPEN || !is_open(view, path));
		view->followed = line->node->path;
	}
	arrange(view);
}

static bool is_fractal(const struct ui_state *ui)
{
	return ui->settings->graph.style == GRAPH_FRACTAL;
}

static void tree_view_toggle_shares(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->settings->graph.style = is_fractal(ui) ? GRAPH_GRAPH : GRAPH_FRACTAL;
}

static void put_share(const struct ui_state *ui, struct grid *grid, int end, int y,
		      const struct stack_node *parent, uint64_t weight)
{
	uint64_t whole = is_fractal(ui) && parent->parent ? parent->weight : ui->totals.weight;
	char figure[FIGURE_SIZE];

	figures_fixed(figure, figures_percent(weight, whole), 1, "%");
	if (weight)
		grid_put_right(grid, end, y, ui_share_style(ui, weight), figure);
}

/* A filtered line cannot tell which of the baseline's stacks would have matched below it. */
static bool is_compared(const struct ui_state *ui)
{
	return state_of(ui)->tree->compared && !ui->search->len;
}

static void put_change(const struct ui_state *ui, struct grid *grid, int y,
		       const struct stack_node *node)
{
	char figure[FIGURE_SIZE];

	change_format(figure, compare_mode_measure(ui),
		      stack_tree_change(state_of(ui)->tree, ui, node), 1);
	grid_put_right(grid, SELF_END, y, STYLE_PLAIN, figure);
}

static void draw_line(const struct ui_state *ui, struct grid *grid, int y, int hidden_depth,
		      const struct line *line)
{
	const struct tree_view *view = state_of(ui);
	const struct stack_node *node = line->node;
	int x = NAME_START + MAX(node->depth - 1 - hidden_depth, 0);

	put_share(ui, grid, TOTAL_END, y, node->parent, line->weight);
	if (line->folded) {
		g_autofree char *text = g_strdup_printf("+ (%u below %g%%)", line->folded,
							ui->settings->graph.threshold);

		grid_put(grid, x, y, grid->width, STYLE_FAINT, text);
		return;
	}
	if (is_compared(ui))
		put_change(ui, grid, y, node);
	else if (!view->inverted)
		put_share(ui, grid, SELF_END, y, node->parent, node->ending);
	if (node->first_child)
		grid_put(grid, x, y, 1, STYLE_FAINT, is_open(view, node->path) ? "-" : "+");
	x = name_put_shortened(grid, x + 2, y, grid->width,
			       node->dso ? ui_code_style(node->kind) : STYLE_STRONG, node->name);
	if (node->dso)
		grid_put(grid, x + 2, y, grid->width, STYLE_FAINT,
			 node->inlined ? "inlined" : node->dso);
}

static void draw_titles(const struct ui_state *ui, struct grid *grid, int y)
{
	bool inverted = state_of(ui)->inverted;
	int x;

	grid_paint(grid, y, STYLE_TITLE);
	grid_put_right(grid, TOTAL_END, y, STYLE_TITLE, inverted ? "Self" : "Total");
	grid_put_right(grid, SELF_END, y, STYLE_TITLE,
		       is_compared(ui) ? "Change"
		       : inverted      ? ""
				       : "Self");
	x = grid_put(grid, NAME_START, y, grid->width, STYLE_TITLE,
		     inverted ? "Bottom up: functions, then their callers" : "Top down");
	if (is_fractal(ui))
		grid_put(grid, x, y, grid->width, STYLE_TITLE, "; shares of the parent");
}

static void tree_view_draw(struct ui_state *ui, struct area area)
{
	struct tree_view *view = state_of(ui);
	struct grid *grid = area.grid;
	int y = area.top, end = area.top + area.height, hidden_depth;

	if (!view->lines->len) {
		ui_explain_empty(ui, area, "The filters hide every stack.");
		return;
	}
	if (area.height > 1)
		draw_titles(ui, grid, y++);
	list_cursor_fit(&view->cursor, end - y, view->lines->len);
	view->cursor.y = y;
	/* Deep in the tree, the outer levels give up their indentation. */
	hidden_depth = MAX(selected(view)->node->depth - grid->width / 4, 0);
	for (int i = view->cursor.top; i < (int)view->lines->len && y < end; i++, y++) {
		draw_line(ui, grid, y, hidden_depth, line_at(view, i));
		if (i == view->cursor.index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void tree_view_move(struct ui_state *ui, enum motion motion)
{
	struct tree_view *view = state_of(ui);

	list_cursor_move(&view->cursor, motion, view->lines->len);
	view->followed = motion != MOTION_FIRST && selected(view) ? path_of(selected(view)) : 0;
}

static bool tree_view_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct tree_view *view = state_of(ui);

	if (!list_cursor_point(&view->cursor, y, view->lines->len))
		return false;
	view->followed = path_of(selected(view));
	return true;
}

static bool tree_view_selected(const struct ui_state *ui, struct row *row)
{
	const struct line *line = selected(state_of(ui));

	if (!line || line->folded)
		return false;
	stack_tree_describe(ui, line->node, row);
	return true;
}

static void tree_view_toggle(struct ui_state *ui)
{
	tree_view_act(ui, TREE_VIEW_TOGGLE);
}

/* clang-format off */
static const struct binding keys[] = {
	{ { INPUT_RIGHT, '+' }, "+ Right", "Open the branch", tree_view_act, .argument = TREE_VIEW_OPEN },
	{ { INPUT_LEFT, '-' }, "- Left", "Close it, or go to its parent", tree_view_act, .argument = TREE_VIEW_CLOSE },
	{ { 'e' }, "e", "Open the hot path from here",
	  tree_view_act, .argument = TREE_VIEW_HOT_PATH, .hint = "hot path" },
	{ { 'E' }, "E", "Open all above the threshold", tree_view_act, .argument = TREE_VIEW_OPEN_ALL },
	{ { 'C' }, "C", "Close all", tree_view_act, .argument = TREE_VIEW_CLOSE_ALL },
	{ { 'v' }, "v", "Top down or bottom up", tree_view_act, .argument = TREE_VIEW_INVERT, .hint = "invert" },
	{ { '%' }, "%", "Shares of the whole, or of each line's parent", .act = tree_view_toggle_shares },
	{},
};
/* clang-format on */

const struct view_ops tree_view = {
	.title = "Call tree",
	.keys = keys,
	.shows_commands = true,
	.state_size = sizeof(struct tree_view),
	.init = tree_view_init,
	.clear = tree_view_clear,
	.needs_stacks = true,
	.compares = true,
	.search = tree_view_search,
	.update = tree_view_update,
	.draw = tree_view_draw,
	.move = tree_view_move,
	.open = tree_view_toggle,
	.back = ui_back,
	.point = tree_view_point,
	.selected = tree_view_selected,
};
