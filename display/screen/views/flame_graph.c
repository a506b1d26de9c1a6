/*
 * The flame graph view, with its root at the top. Frames stand in the order of their names, so they
 * keep their places from one refresh to the next. Display thread.
 */
#include <math.h>

#include "display/screen/compare_mode.h"
#include "display/screen/ui_state.h"
#include "display/screen/views/stack_tree.h"
#include "display/screen/widgets/shorten_name.h"

/* A frame is red or blue once its CPU differs from the baseline's by this part of itself. */
#define NOTABLE_CHANGE 0.1
#define LARGE_CHANGE 0.5

/* A frame that is at least a column wide. */
struct box {
	const struct stack_node *node;
	int x;
	int width;
};

struct flame {
	struct stack_tree *tree;
	uint64_t zoomed; /* paths */
	uint64_t chosen;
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

	flame->boxes = g_array_new(false, false, sizeof(struct box));
}

static void flame_clear(void *state)
{
	struct flame *flame = state;

	g_array_unref(flame->boxes);
	stack_tree_free(flame->tree);
}

static const struct box *box_at(const struct flame *flame, size_t index)
{
	return &g_array_index(flame->boxes, struct box, index);
}

/* If the chosen frame has gone or grown too thin, its nearest caller stands in for it. */
static size_t chosen_index(const struct flame *flame)
{
	const struct stack_node *node;

	for (size_t i = 0; i < flame->boxes->len; i++)
		if (box_at(flame, i)->node->path == flame->chosen)
			return i;
	for (node = stack_tree_find(flame->tree, flame->chosen); node; node = node->parent)
		for (size_t i = 0; i < flame->boxes->len; i++)
			if (box_at(flame, i)->node == node)
				return i;
	return 0;
}

static void lay_out(struct flame *flame, const struct stack_node *node, double x, double scale)
{
	struct box box = { node, (int)lround(x), 0 };

	box.width = (int)lround(x + (double)node->weight * scale) - box.x;
	if (!box.width || (double)node->weight * scale < 0.5)
		return;
	g_array_append_val(flame->boxes, box);
	for (node = stack_tree_children(flame->tree, node); node; node = node->next_sibling) {
		lay_out(flame, node, x, scale);
		x += (double)node->weight * scale;
	}
}

static void arrange(struct flame *flame, int width)
{
	const struct stack_node *top;

	g_array_set_size(flame->boxes, 0);
	if (!flame->tree || !flame->tree->root.weight)
		return;
	top = stack_tree_find(flame->tree, flame->zoomed) ?: &flame->tree->root;
	lay_out(flame, top, 0, MAX(width, 1) / (double)top->weight);
}

static int drawn_width(const struct flame *flame)
{
	return flame->boxes->len ? box_at(flame, 0)->width : 80;
}

/* A stack counts once, however many of its frames match. */
static uint64_t matching_weight(const struct stack_node *node, const char *wanted)
{
	uint64_t weight = 0;

	if (node->parent && search_matches(node->name, wanted))
		return node->weight;
	for (node = node->first_child; node; node = node->next_sibling)
		weight += matching_weight(node, wanted);
	return weight;
}

static void flame_search(struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);

	state_of(ui)->matching = *wanted ? matching_weight(&state_of(ui)->tree->root, wanted) : 0;
}

static void flame_update(struct ui_state *ui, struct history *history)
{
	struct flame *flame = state_of(ui);

	stack_tree_free(flame->tree);
	flame->tree = stack_tree_new(ui, history, STACKS_BY_NAME);
	flame_search(ui);
	arrange(flame, drawn_width(flame));
}

static enum style style_of_change(const struct ui_state *ui, const struct stack_node *node)
{
	double change = stack_tree_change(state_of(ui)->tree, ui, node);
	const struct row now = { .self = node->weight, .cpu_time = node->cpu_time };
	double part =
		fabs(change) / change_figure_of_row(compare_mode_measure(ui),
						    (struct side){ ui->info, &ui->totals }, &now);

	if (part < NOTABLE_CHANGE)
		return STYLE_FLAME_NEUTRAL;
	if (change > 0)
		return part < LARGE_CHANGE ? STYLE_FLAME_RISEN : STYLE_FLAME_RISEN_MUCH;
	return part < LARGE_CHANGE ? STYLE_FLAME_FALLEN : STYLE_FLAME_FALLEN_MUCH;
}

static enum style style_of(const struct ui_state *ui, const struct stack_node *node,
			   const char *wanted)
{
	unsigned int shade = g_str_hash(node->name) % FLAME_SHADES;

	if (*wanted && node->parent && search_matches(node->name, wanted))
		return STYLE_FLAME_MATCH;
	if (state_of(ui)->tree->compared)
		return style_of_change(ui, node);
	if (!node->dso)
		return STYLE_FLAME_NEUTRAL;
	if (node->inlined)
		return STYLE_FLAME_INLINED + shade;
	if (node->kind == FRAME_KERNEL)
		return STYLE_FLAME_KERNEL + shade;
	return (node->jit ? STYLE_FLAME_JIT : STYLE_FLAME_USER) + shade;
}

static void draw_status(const struct ui_state *ui, struct grid *grid, int y,
			const struct stack_node *node, const char *wanted)
{
	const struct stack_tree *tree = state_of(ui)->tree;
	uint64_t whole = ui->totals.weight;
	g_autoptr(GString) figures = g_string_new(NULL);
	char figure[FIGURE_SIZE];
	int x;

	if (*wanted)
		g_string_append_printf(figures, "/%s matches %.1f%%;  this frame ", ui->search->str,
				       figures_percent(state_of(ui)->matching, whole));
	g_string_append_printf(figures, "%.1f%%  ", figures_percent(node->weight, whole));
	if (tree->compared)
		g_string_append_printf(figures, "change %s  ",
				       change_format(figure, compare_mode_measure(ui),
						     stack_tree_change(tree, ui, node), 1));
	else if (ui->baseline.marked)
		g_string_append(figures, "(no stacks in the baseline)  ");
	x = grid_put(grid, 0, y, grid->width, STYLE_STRONG, figures->str);
	x = name_put_shortened(grid, x, y, grid->width, ui_code_style(node->kind), node->name);
	x = grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, node->dso ?: "");
	grid_put(grid, x + 2, y, grid->width, STYLE_FAINT, node->inlined ? "inlined" : "");
}

/* The bar at its left parts it from its neighbour, with or without colours. */
static void draw_box(struct grid *grid, int y, const struct box *box, enum style style)
{
	int end = box->x + box->width,
	    x = grid_put(grid, box->x, y, 1, style, grid_glyph("▏", "|"));

	if (box->width > 2)
		x = name_put_shortened(grid, x, y, end - x, style, box->node->name);
	for (; x < end; x++)
		grid_put(grid, x, y, 1, style, " ");
}

static int deepest(const struct flame *flame)
{
	int depth = 0;

	for (size_t i = 0; i < flame->boxes->len; i++)
		depth = MAX(depth, box_at(flame, i)->node->depth);
	return depth;
}

static void flame_draw(struct ui_state *ui, struct area area)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct flame *flame = state_of(ui);
	const struct stack_node *chosen;
	int lines = MAX(area.height - 1, 1), first_depth;

	arrange(flame, area.grid->width);
	if (!flame->boxes->len) {
		ui_explain_empty(ui, area, "The filters hide every stack.");
		return;
	}
	chosen = box_at(flame, chosen_index(flame))->node;
	/* A third of the lines stay for what the chosen frame calls. */
	first_depth = MAX(MIN(chosen->depth + lines / 3, deepest(flame)) + 1 - lines,
			  box_at(flame, 0)->node->depth);
	flame->root_y = area.top - first_depth;
	flame->area = (struct area){ .top = area.top, .height = lines };

	for (size_t i = 0; i < flame->boxes->len; i++) {
		const struct box *box = box_at(flame, i);
		int line = box->node->depth - first_depth;

		if (line >= 0 && line < lines)
			draw_box(area.grid, area.top + line, box,
				 box->node == chosen ? STYLE_FLAME_CHOSEN
						     : style_of(ui, box->node, wanted));
	}
	if (area.height > 1)
		draw_status(ui, area.grid, area.top + lines, chosen, wanted);
}

/* To the parent, or to the widest child. */
static void step_vertically(struct flame *flame, bool down)
{
	const struct stack_node *from = box_at(flame, chosen_index(flame))->node, *to = NULL;

	for (size_t i = 0; i < flame->boxes->len; i++) {
		const struct stack_node *node = box_at(flame, i)->node;

		if (down ? node->parent == from && (!to || node->weight > to->weight)
			 : node == from->parent)
			to = node;
	}
	flame->chosen = (to ?: from)->path;
}

static void flame_move(struct ui_state *ui, enum motion motion)
{
	bool down = motion == MOTION_DOWN || motion == MOTION_PAGE_DOWN || motion == MOTION_LAST;
	bool all_the_way = motion == MOTION_FIRST || motion == MOTION_LAST;
	int steps = motion == MOTION_UP || motion == MOTION_DOWN ? 1 : 10;
	struct flame *flame = state_of(ui);

	for (uint64_t before = ~flame->chosen;
	     flame->boxes->len && before != flame->chosen && (all_the_way || steps--);) {
		before = flame->chosen;
		step_vertically(flame, down);
	}
}

/* To the next frame to the left (-1) or right (1) in the same line. */
static void flame_move_sideways(struct ui_state *ui, int step)
{
	struct flame *flame = state_of(ui);
	size_t from = chosen_index(flame);

	for (size_t i = from + step; i < flame->boxes->len; i += step) {
		if (box_at(flame, i)->node->depth == box_at(flame, from)->node->depth) {
			flame->chosen = box_at(flame, i)->node->path;
			return;
		}
	}
}

static void flame_zoom(struct ui_state *ui)
{
	struct flame *flame = state_of(ui);

	if (flame->boxes->len)
		flame->zoomed = box_at(flame, chosen_index(flame))->node->path;
	arrange(flame, drawn_width(flame));
}

static bool flame_point(struct ui_state *ui, int x, int y)
{
	struct flame *flame = state_of(ui);

	if (y < flame->area.top || y >= flame->area.top + flame->area.height)
		return false;
	for (size_t i = 0; i < flame->boxes->len; i++) {
		const struct box *box = box_at(flame, i);

		if (flame->root_y + box->node->depth == y && x >= box->x &&
		    x < box->x + box->width) {
			flame->chosen = box->node->path;
			return true;
		}
	}
	return false;
}

static bool flame_selected(const struct ui_state *ui, struct row *row)
{
	const struct flame *flame = state_of(ui);

	if (flame->boxes->len)
		stack_tree_describe(ui, box_at(flame, chosen_index(flame))->node, row);
	return flame->boxes->len;
}

static void flame_back(struct ui_state *ui)
{
	struct flame *flame = state_of(ui);

	if (flame->zoomed && !ui->search->len) {
		flame->zoomed = 0;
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
	.update = flame_update,
	.draw = flame_draw,
	.move = flame_move,
	.open = flame_zoom,
	.back = flame_back,
	.point = flame_point,
	.selected = flame_selected,
};
