/*
 * The flame graph view, with its root at the top. Frames stand in the order of their names, so they
 * keep their places from one refresh to the next. Display thread.
 */
#include <math.h>

#include "display/formats/page_state.h"
#include "display/screen/views/window_tree.h"
#include "display/screen/widgets/shorten_name.h"

/* A frame is red or blue once it differs from the baseline by this part of itself, beyond noise. */
#define NOTABLE_CHANGE 0.1
#define LARGE_CHANGE 0.5

/* A frame that is at least a column wide. */
struct box {
	uint32_t node;
	int depth;
	int x;
	int width;
};

struct flame {
	struct window_tree tree;
	GArray *zoomed; /* trails */
	GArray *chosen;
	uint64_t matching; /* the weight of the stacks that the search finds */
	GArray *boxes;	   /* as last drawn: parents first, and from left to right */
	int root_y;	   /* where depth 0 would be */
	struct area area;  /* that the boxes were drawn in */
};

static struct flame *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &flame_view);
}

static void flame_init(void *state, const struct ui_state *ui G_GNUC_UNUSED)
{
	struct flame *flame = state;

	flame->zoomed = g_array_new(false, false, sizeof(uint64_t));
	flame->chosen = g_array_new(false, false, sizeof(uint64_t));
	flame->boxes = g_array_new(false, false, sizeof(struct box));
}

static void flame_clear(void *state)
{
	struct flame *flame = state;

	g_array_unref(flame->boxes);
	g_array_unref(flame->chosen);
	g_array_unref(flame->zoomed);
	window_tree_clear(&flame->tree);
}

static const struct box *box_at(const struct flame *flame, size_t index)
{
	return &g_array_index(flame->boxes, struct box, index);
}

/* If the chosen frame has gone or grown too thin, its nearest caller stands in for it. */
static size_t chosen_index(const struct flame *flame)
{
	for (uint32_t node = flame->boxes->len ? window_tree_find(&flame->tree, flame->chosen) : 0;
	     node != CALL_ROOT; node = call_tree_parent(flame->tree.calls, node))
		for (size_t i = 0; i < flame->boxes->len; i++)
			if (box_at(flame, i)->node == node)
				return i;
	return 0;
}

static const struct box *chosen_box(const struct flame *flame)
{
	return box_at(flame, chosen_index(flame));
}

static void lay_out(struct flame *flame, uint32_t node, double x, double scale)
{
	const struct window_tree *tree = &flame->tree;
	double width = (double)window_tree_weight(tree, node) * scale;
	struct box box = { .node = node, .x = (int)lround(x) };

	box.width = (int)lround(x + width) - box.x;
	if (!box.width || width < 0.5)
		return;
	box.depth = window_tree_depth(tree, node);
	g_array_append_val(flame->boxes, box);
	for (node = call_tree_first_child(tree->calls, node); node != CALL_ROOT;
	     node = call_tree_next_sibling(tree->calls, node)) {
		lay_out(flame, node, x, scale);
		x += (double)window_tree_weight(tree, node) * scale;
	}
}

static void arrange(struct flame *flame, int width)
{
	uint32_t top;

	g_array_set_size(flame->boxes, 0);
	if (!flame->tree.calls || !window_tree_weight(&flame->tree, CALL_ROOT))
		return;
	top = window_tree_find(&flame->tree, flame->zoomed);
	lay_out(flame, top, 0, MAX(width, 1) / (double)window_tree_weight(&flame->tree, top));
}

static int drawn_width(const struct flame *flame)
{
	return flame->boxes->len ? box_at(flame, 0)->width : 80;
}

static bool location_matches(const struct location *location, const void *wanted)
{
	return location->kind != FRAME_ROOT && search_matches(location->symbol, wanted);
}

static void flame_search(struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct flame *flame = state_of(ui);

	if (*wanted)
		flame->matching =
			window_tree_weigh_matches(&flame->tree, ui, location_matches, wanted);
}

static void flame_update(struct ui_state *ui, struct history *history)
{
	struct flame *flame = state_of(ui);

	window_tree_update(&flame->tree, ui, history, false);
	window_tree_sum(&flame->tree, ui, CALLS_BY_NAME, NULL, NULL);
	flame_search(ui);
	arrange(flame, drawn_width(flame));
}

static enum style style_of_change(const struct ui_state *ui, uint32_t node)
{
	const struct diff *diff = &ui->baseline.comparison->diff;
	struct change change = diff_node_change(diff, state_of(ui)->tree.calls, node);
	bool large = change_size(change) >= LARGE_CHANGE * change.now;

	if (change_size(change) <= NOTABLE_CHANGE * change.now || diff_is_noise(diff, change))
		return STYLE_FLAME_NEUTRAL;
	if (change.now > change.before)
		return large ? STYLE_FLAME_RISEN_MUCH : STYLE_FLAME_RISEN;
	return large ? STYLE_FLAME_FALLEN_MUCH : STYLE_FLAME_FALLEN;
}

static enum style style_of(const struct ui_state *ui, uint32_t node, const char *wanted)
{
	const struct window_tree *tree = &state_of(ui)->tree;
	const struct location *location = call_tree_location(tree->calls, node);
	unsigned int shade = g_str_hash(location->symbol) % FLAME_SHADES;

	if (*wanted && location_matches(location, wanted))
		return STYLE_FLAME_MATCH;
	if (tree->compared)
		return style_of_change(ui, node);
	if (!location->dso)
		return STYLE_FLAME_NEUTRAL;
	if (tree->calls->nodes[node].inlined)
		return STYLE_FLAME_INLINED + shade;
	if (location->kind == FRAME_KERNEL)
		return STYLE_FLAME_KERNEL + shade;
	return (location->kind == FRAME_NATIVE ? STYLE_FLAME_USER : STYLE_FLAME_JIT) + shade;
}

static void print_change(GString *out, const struct ui_state *ui, uint32_t node)
{
	const struct comparison *comparison = ui->baseline.comparison;
	struct change change = diff_node_change(&comparison->diff, state_of(ui)->tree.calls, node);
	char before[FIGURE_SIZE], now[FIGURE_SIZE], difference[FIGURE_SIZE];

	g_string_append_printf(out,
			       comparison->diff.is_delta ? "%s fell, %s rose, change %s  "
							 : "%s before, %s now, change %s  ",
			       comparison_figure(before, comparison, change.before, 1),
			       comparison_figure(now, comparison, change.now, 1),
			       comparison_change(difference, comparison, change, 1));
}

static void draw_status(const struct ui_state *ui, struct grid *grid, int y, uint32_t node,
			const char *wanted)
{
	const struct window_tree *tree = &state_of(ui)->tree;
	const struct location *location = call_tree_location(tree->calls, node);
	uint64_t whole = window_tree_whole(tree, ui);
	g_autoptr(GString) figures = g_string_new(NULL);
	int x;

	if (*wanted)
		g_string_append_printf(figures, "/%s matches %.1f%%;  this frame ", ui->search->str,
				       figures_percent(state_of(ui)->matching, whole));
	g_string_append_printf(figures, "%.1f%%  ",
			       figures_percent(window_tree_weight(tree, node), whole));
	if (tree->compared)
		print_change(figures, ui, node);
	else if (ui->baseline.marked)
		g_string_append(figures, "(no stacks in the baseline)  ");
	x = grid_put(grid, 0, y, grid->width, STYLE_STRONG, figures->str);
	x = name_put_shortened(grid, x, y, grid->width, ui_code_style(location->kind),
			       location->symbol);
	x = grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, location->dso ?: "");
	if (tree->calls->nodes[node].inlined)
		grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, "inlined");
}

/* The bar at its left sets it off from its neighbour, with or without colours. */
static void draw_box(struct grid *grid, int y, const struct box *box, const char *name,
		     enum style style)
{
	int end = box->x + box->width;
	int x = grid_put(grid, box->x, y, 1, style, grid_glyph("▏", "|"));

	if (box->width > 2)
		x = name_put_shortened(grid, x, y, end - x, style, name);
	for (; x < end; x++)
		grid_put(grid, x, y, 1, style, " ");
}

static int deepest(const struct flame *flame)
{
	int depth = 0;

	for (size_t i = 0; i < flame->boxes->len; i++)
		depth = MAX(depth, box_at(flame, i)->depth);
	return depth;
}

static void flame_draw(struct ui_state *ui, struct area area)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct flame *flame = state_of(ui);
	int lines = MAX(area.height - 1, 1), first_depth;
	const struct box *chosen;

	arrange(flame, area.grid->width);
	if (!flame->boxes->len) {
		ui_explain_empty(ui, area, "The filters hide every stack.");
		return;
	}
	chosen = chosen_box(flame);
	/* A third of the lines stay for what the chosen frame calls. */
	first_depth = MAX(MIN(chosen->depth + lines / 3, deepest(flame)) + 1 - lines,
			  box_at(flame, 0)->depth);
	flame->root_y = area.top - first_depth;
	flame->area = (struct area){ .top = area.top, .height = lines };

	for (size_t i = 0; i < flame->boxes->len; i++) {
		const struct box *box = box_at(flame, i);
		int line = box->depth - first_depth;

		if (line >= 0 && line < lines)
			draw_box(area.grid, area.top + line, box,
				 call_tree_location(flame->tree.calls, box->node)->symbol,
				 box == chosen ? STYLE_FLAME_CHOSEN
					       : style_of(ui, box->node, wanted));
	}
	if (area.height > 1)
		draw_status(ui, area.grid, area.top + lines, chosen->node, wanted);
}

/* To the parent, or to the widest child. False if there is none. */
static bool step_vertically(struct flame *flame, bool down)
{
	const struct window_tree *tree = &flame->tree;
	uint32_t from = chosen_box(flame)->node, to = from;

	for (size_t i = 0; i < flame->boxes->len; i++) {
		uint32_t node = box_at(flame, i)->node;
		bool is_child = node != CALL_ROOT && call_tree_parent(tree->calls, node) == from;

		if (down ? is_child && (to == from || window_tree_weight(tree, node) >
							      window_tree_weight(tree, to))
			 : node == call_tree_parent(tree->calls, from))
			to = node;
	}
	window_tree_remember(tree, to, flame->chosen);
	return to != from;
}

static void flame_move(struct ui_state *ui, enum motion motion)
{
	bool down = motion == MOTION_DOWN || motion == MOTION_PAGE_DOWN || motion == MOTION_LAST;
	bool all_the_way = motion == MOTION_FIRST || motion == MOTION_LAST;
	int steps = motion == MOTION_UP || motion == MOTION_DOWN ? 1 : 10;
	struct flame *flame = state_of(ui);

	for (bool moved = flame->boxes->len; moved && (all_the_way || steps--);)
		moved = step_vertically(flame, down);
}

/* To the next frame to the left (-1) or right (1) in the same line. */
static void flame_move_sideways(struct ui_state *ui, int step)
{
	struct flame *flame = state_of(ui);
	size_t from = chosen_index(flame);

	for (size_t i = from + step; i < flame->boxes->len; i += step) {
		if (box_at(flame, i)->depth == box_at(flame, from)->depth) {
			window_tree_remember(&flame->tree, box_at(flame, i)->node, flame->chosen);
			return;
		}
	}
}

static void flame_zoom(struct ui_state *ui)
{
	struct flame *flame = state_of(ui);

	if (flame->boxes->len)
		window_tree_remember(&flame->tree, chosen_box(flame)->node, flame->zoomed);
	arrange(flame, drawn_width(flame));
}

static bool flame_point(struct ui_state *ui, int x, int y)
{
	struct flame *flame = state_of(ui);

	if (y < flame->area.top || y >= flame->area.top + flame->area.height)
		return false;
	for (size_t i = 0; i < flame->boxes->len; i++) {
		const struct box *box = box_at(flame, i);

		if (flame->root_y + box->depth == y && x >= box->x && x < box->x + box->width) {
			window_tree_remember(&flame->tree, box->node, flame->chosen);
			return true;
		}
	}
	return false;
}

static bool flame_selected(const struct ui_state *ui, struct row *row)
{
	const struct flame *flame = state_of(ui);

	if (flame->boxes->len)
		window_tree_describe(&flame->tree, ui, chosen_box(flame)->node, row);
	return flame->boxes->len;
}

static void flame_set_page(const struct ui_state *ui, struct page_state *page)
{
	const struct flame *flame = state_of(ui);

	page->view = "flame";
	page->tree = flame->tree.calls;
	page->zoomed = window_tree_find(&flame->tree, flame->zoomed);
}

static void flame_back(struct ui_state *ui)
{
	struct flame *flame = state_of(ui);

	if (flame->zoomed->len && !ui->search->len) {
		g_array_set_size(flame->zoomed, 0);
		arrange(flame, drawn_width(flame));
	} else {
		ui_back(ui);
	}
}

/* clang-format off */
static const struct binding keys[] = {
	{ { INPUT_LEFT }, "Left", "Move left", flame_move_sideways, .argument = -1 },
	{ { INPUT_RIGHT }, "Right", "Move right", flame_move_sideways, .argument = 1 },
	{},
};
/* clang-format on */

const struct view_ops flame_view = {
	.title = "Flame graph",
	.keys = keys,
	.shows_commands = true,
	.state_size = sizeof(struct flame),
	.init = flame_init,
	.clear = flame_clear,
	.needs_stacks = true,
	.open_hint = "zoom",
	.compares = true,
	.marks_matches = true,
	.search = flame_search,
	.searched_keys = window_tree_searched_keys,
	.update = flame_update,
	.draw = flame_draw,
	.move = flame_move,
	.open = flame_zoom,
	.back = flame_back,
	.point = flame_point,
	.selected = flame_selected,
	.set_page = flame_set_page,
};
