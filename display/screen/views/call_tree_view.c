/* The call tree view: all stacks of the window as an outline that opens and closes. */
#include "display/formats/page_state.h"
#include "display/screen/compare_mode.h"
#include "display/screen/views/window_tree.h"
#include "display/screen/widgets/shorten_name.h"

/* Figures end at these columns. A comparison has three in place of Self. */
#define TOTAL_END 6
#define SELF_END 14
#define COMPARED_WIDTH_MIN 9
#define GAP 2

enum compared_column {
	COLUMN_CHANGE = 1,
	COLUMN_BEFORE,
	COLUMN_NOW,
};

enum tree_view_action {
	TREE_VIEW_TOGGLE,
	TREE_VIEW_OPEN,
	TREE_VIEW_CLOSE, /* or go to the parent */
	TREE_VIEW_HOT_PATH,
	TREE_VIEW_OPEN_ALL, /* down to the threshold */
	TREE_VIEW_CLOSE_ALL,
};

/* A node, or the line that stands for it and its lighter siblings. */
struct line {
	uint32_t node;
	unsigned int folded; /* how many it stands for, or 0 */
	uint64_t weight;
};

struct tree_view {
	struct window_tree tree;
	bool inverted;
	bool touched;	  /* until then, it keeps the hot path open, with the cursor at its end */
	GHashTable *open; /* paths */
	GArray *lines;
	double least; /* the weight of the threshold */
	struct list_cursor cursor;
	uint64_t followed; /* the path that the cursor stays on; 0 keeps it at the top */
};

static struct tree_view *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &tree_view);
}

static void tree_view_init(void *state, const struct ui_state *ui)
{
	const struct graph_settings *graph = &ui->options.graph;
	struct tree_view *view = state;

	view->open = g_hash_table_new(NULL, NULL);
	view->inverted = graph->order_given && graph->order == GRAPH_CALLEE_FIRST;
	view->lines = g_array_new(false, false, sizeof(struct line));
}

static void tree_view_clear(void *state)
{
	struct tree_view *view = state;

	g_array_unref(view->lines);
	g_hash_table_unref(view->open);
	window_tree_clear(&view->tree);
}

static uint32_t parent_of(const struct tree_view *view, uint32_t node)
{
	return call_tree_parent(view->tree.calls, node);
}

/*
 * These two give CALL_ROOT in place of a node that has no weight, as all later siblings have none.
 */
static uint32_t first_child(const struct tree_view *view, uint32_t node)
{
	node = call_tree_first_child(view->tree.calls, node);
	return window_tree_weight(&view->tree, node) ? node : CALL_ROOT;
}

static uint32_t next_sibling(const struct tree_view *view, uint32_t node)
{
	node = call_tree_next_sibling(view->tree.calls, node);
	return window_tree_weight(&view->tree, node) ? node : CALL_ROOT;
}

static uint64_t self_of(const struct tree_view *view, uint32_t node)
{
	const struct call_tree *calls = view->tree.calls;

	return call_tree_matched(calls, node) ? call_tree_self_width(calls, node) : 0;
}

/* Without making them. */
static bool has_children(const struct tree_view *view, uint32_t node)
{
	return window_tree_weight(&view->tree, node) > self_of(view, node);
}

static bool is_heavy(const struct tree_view *view, uint32_t node)
{
	return (double)window_tree_weight(&view->tree, node) >= view->least;
}

static uint64_t node_path(const struct tree_view *view, uint32_t node)
{
	return window_tree_path(&view->tree, node);
}

/* The folded line under a node goes by the complement of that node's path. */
static uint64_t path_of(const struct tree_view *view, const struct line *line)
{
	return line->folded ? ~node_path(view, parent_of(view, line->node))
			    : node_path(view, line->node);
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
	if (path_of(view, &line) == view->followed)
		view->cursor.index = view->lines->len;
	g_array_append_val(view->lines, line);
}

static void list_children(struct tree_view *view, uint32_t node)
{
	bool shows_all = is_open(view, ~node_path(view, node)) || !is_heavy(view, node);
	uint32_t child = first_child(view, node);
	struct line rest;

	for (; child && (shows_all || is_heavy(view, child)); child = next_sibling(view, child)) {
		add_line(view, (struct line){ child, 0, window_tree_weight(&view->tree, child) });
		if (is_open(view, node_path(view, child)))
			list_children(view, child);
	}
	for (rest = (struct line){ .node = child }; child; child = next_sibling(view, child)) {
		rest.folded++;
		rest.weight += window_tree_weight(&view->tree, child);
	}
	if (rest.folded)
		add_line(view, rest);
}

static void arrange(struct tree_view *view)
{
	g_array_set_size(view->lines, 0);
	if (!view->followed)
		view->cursor.index = 0;
	list_children(view, CALL_ROOT);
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

/* It ends where most of the weight stops. Returns the path of that node. */
static uint64_t open_hot_path(struct tree_view *view, uint32_t node)
{
	for (uint32_t child; (child = first_child(view, node)) &&
			     window_tree_weight(&view->tree, child) > self_of(view, node);
	     node = child) {
		set_open(view, node_path(view, node), true);
		if (!is_heavy(view, child))
			set_open(view, ~node_path(view, node), true);
	}
	return node_path(view, node);
}

static void follow_hot_path(struct tree_view *view)
{
	uint32_t top = first_child(view, CALL_ROOT);

	g_hash_table_remove_all(view->open);
	/* Bottom up, it would lead to the outermost caller, and push the other functions away. */
	view->followed = top && !view->inverted ? open_hot_path(view, top) : 0;
}

static void tree_view_search(struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct tree_view *view = state_of(ui);

	window_tree_sum(&view->tree, ui, CALLS_BY_WEIGHT, *wanted ? search_matches_location : NULL,
			wanted);
	view->least = ui->options.graph.threshold / 100 *
		      (double)window_tree_weight(&view->tree, CALL_ROOT);
	list_cursor_begin_change(&view->cursor, ui->by_key);
	if (!view->touched)
		follow_hot_path(view);
	arrange(view);
}

static void tree_view_update(struct ui_state *ui, struct history *history)
{
	struct tree_view *view = state_of(ui);

	window_tree_update(&view->tree, ui, history, view->inverted);
	tree_view_search(ui);
}

static void open_heavy(struct tree_view *view, uint32_t node)
{
	for (node = first_child(view, node); node && is_heavy(view, node);
	     node = next_sibling(view, node)) {
		set_open(view, node_path(view, node), true);
		open_heavy(view, node);
	}
}

static void tree_view_act(struct ui_state *ui, int action)
{
	struct tree_view *view = state_of(ui);
	const struct line *line = selected(view);
	uint64_t path;

	if (!line)
		return;
	view->touched = true;
	view->cursor.displaced = false;
	view->followed = path = path_of(view, line);
	if (action == TREE_VIEW_OPEN_ALL) {
		open_heavy(view, CALL_ROOT);
	} else if (action == TREE_VIEW_CLOSE_ALL) {
		g_hash_table_remove_all(view->open);
		view->followed = 0;
	} else if (action == TREE_VIEW_CLOSE &&
		   !(first_child(view, line->node) && is_open(view, path))) {
		view->followed = node_path(view, parent_of(view, line->node)) ?: path;
	} else if (action == TREE_VIEW_HOT_PATH && !line->folded) {
		view->followed = open_hot_path(view, line->node);
	} else {
		set_open(view, path, action == TREE_VIEW_OPEN || !is_open(view, path));
		view->followed = node_path(view, line->node);
	}
	arrange(view);
}

static void tree_view_invert(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct tree_view *view = state_of(ui);

	view->inverted = !view->inverted;
	view->touched = false;
	view->cursor = (struct list_cursor){};
	ui->must_update = true;
}

static bool is_fractal(const struct ui_state *ui)
{
	return ui->options.graph.style == GRAPH_FRACTAL;
}

static void tree_view_toggle_shares(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->options.graph.style = is_fractal(ui) ? GRAPH_GRAPH : GRAPH_FRACTAL;
}

static void put_share(const struct ui_state *ui, struct grid *grid, int end, int y, uint32_t parent,
		      uint64_t weight)
{
	uint64_t whole = is_fractal(ui) && parent != CALL_ROOT
				 ? window_tree_weight(&state_of(ui)->tree, parent)
				 : window_tree_whole(&state_of(ui)->tree, ui);
	char figure[FIGURE_SIZE];

	figures_fixed(figure, figures_percent(weight, whole), 1, "%");
	if (weight)
		grid_put_right(grid, end, y, ui_share_style(ui, weight), figure);
}

/* No figure is longer than a side's whole with a sign and NOISE_MARK. */
static int compared_end(const struct ui_state *ui, enum compared_column column)
{
	const struct comparison *comparison = ui->baseline.comparison;
	const struct diff_scale *scales = comparison->diff.scales;
	char figure[FIGURE_SIZE];
	int width = strlen(comparison_figure(
		figure, comparison, MAX(scales[SIDE_NOW].whole, scales[SIDE_BEFORE].whole), 1));

	return TOTAL_END + 1 + (int)column * MAX(width + GAP, COMPARED_WIDTH_MIN);
}

static void put_change(const struct ui_state *ui, struct grid *grid, int y, uint32_t node)
{
	const struct comparison *comparison = ui->baseline.comparison;
	struct change change = diff_node_change(&comparison->diff, state_of(ui)->tree.calls, node);
	char figure[FIGURE_SIZE];

	grid_put_right(grid, compared_end(ui, COLUMN_CHANGE), y, compare_mode_style(ui, change),
		       comparison_change(figure, comparison, change, 1));
	grid_put_right(grid, compared_end(ui, COLUMN_BEFORE), y, STYLE_PLAIN,
		       comparison_figure(figure, comparison, change.before, 1));
	grid_put_right(grid, compared_end(ui, COLUMN_NOW), y, STYLE_PLAIN,
		       comparison_figure(figure, comparison, change.now, 1));
}

static int name_start(const struct ui_state *ui)
{
	return (state_of(ui)->tree.compared ? compared_end(ui, COLUMN_NOW) : SELF_END) + GAP;
}

static void draw_line(const struct ui_state *ui, struct grid *grid, int y, int hidden_depth,
		      const struct line *line)
{
	const struct tree_view *view = state_of(ui);
	const uint32_t node = line->node;
	const struct location *location = call_tree_location(view->tree.calls, node);
	int x = name_start(ui) + MAX(window_tree_depth(&view->tree, node) - 1 - hidden_depth, 0);

	put_share(ui, grid, TOTAL_END, y, parent_of(view, node), line->weight);
	if (line->folded) {
		g_autofree char *text = g_strdup_printf("+ (%u below %g%%)", line->folded,
							ui->options.graph.threshold);

		grid_put(grid, x, y, grid->width, STYLE_FAINT, text);
		return;
	}
	if (view->tree.compared)
		put_change(ui, grid, y, node);
	else if (!view->inverted)
		put_share(ui, grid, SELF_END, y, parent_of(view, node), self_of(view, node));
	if (has_children(view, node))
		grid_put(grid, x, y, 1, STYLE_FAINT,
			 is_open(view, node_path(view, node)) ? "-" : "+");
	x = name_put_shortened(grid, x + GAP, y, grid->width,
			       location->dso ? ui_code_style(location->kind) : STYLE_STRONG,
			       location->symbol);
	if (location->dso)
		grid_put(grid, x + GAP, y, grid->width, STYLE_FAINT,
			 view->tree.calls->nodes[node].inlined ? "inlined" : location->dso);
}

static void draw_titles(const struct ui_state *ui, struct grid *grid, int y)
{
	const struct tree_view *view = state_of(ui);
	int x;

	grid_paint(grid, y, STYLE_TITLE);
	grid_put_right(grid, TOTAL_END, y, STYLE_TITLE, view->inverted ? "Self" : "Total");
	if (view->tree.compared) {
		grid_put_right(grid, compared_end(ui, COLUMN_CHANGE), y, STYLE_TITLE, "Change");
		grid_put_right(grid, compared_end(ui, COLUMN_BEFORE), y, STYLE_TITLE,
			       comparison_side_title(ui->info, SIDE_BEFORE));
		grid_put_right(grid, compared_end(ui, COLUMN_NOW), y, STYLE_TITLE,
			       comparison_side_title(ui->info, SIDE_NOW));
	} else if (!view->inverted) {
		grid_put_right(grid, SELF_END, y, STYLE_TITLE, "Self");
	}
	x = grid_put(grid, name_start(ui), y, grid->width, STYLE_TITLE,
		     view->inverted ? "Bottom up: functions, then their callers" : "Top down");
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
	hidden_depth =
		MAX(window_tree_depth(&view->tree, selected(view)->node) - grid->width / 4, 0);
	for (int i = view->cursor.top; i < (int)view->lines->len && y < end; i++, y++) {
		draw_line(ui, grid, y, hidden_depth, line_at(view, i));
		if (i == view->cursor.index)
			grid_paint(grid, y, STYLE_SELECTED);
	}
}

static void tree_view_move(struct ui_state *ui, enum motion motion)
{
	struct tree_view *view = state_of(ui);

	view->touched |= view->lines->len > 0;
	list_cursor_move(&view->cursor, motion, view->lines->len);
	view->followed =
		motion != MOTION_FIRST && selected(view) ? path_of(view, selected(view)) : 0;
}

static bool tree_view_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct tree_view *view = state_of(ui);

	if (!list_cursor_point(&view->cursor, y, view->lines->len))
		return false;
	view->touched = true;
	view->followed = path_of(view, selected(view));
	return true;
}

static bool tree_view_selected(const struct ui_state *ui, struct row *row)
{
	const struct line *line = selected(state_of(ui));

	if (!line || line->folded)
		return false;
	window_tree_describe(&state_of(ui)->tree, ui, line->node, row);
	return true;
}

static void tree_view_set_page(const struct ui_state *ui, struct page_state *page)
{
	page->view = "flame";
	page->inverted = state_of(ui)->inverted;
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
	{ { 'v' }, "v", "Top down or bottom up", tree_view_invert, .hint = "invert", .needs_no_result = true },
	{ { '%' }, "%", "Shares of the whole, or of each line's parent", tree_view_toggle_shares, .needs_no_result = true },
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
	.searched_keys = window_tree_searched_keys,
	.update = tree_view_update,
	.draw = tree_view_draw,
	.move = tree_view_move,
	.open = tree_view_toggle,
	.back = ui_back,
	.point = tree_view_point,
	.selected = tree_view_selected,
	.set_page = tree_view_set_page,
};
