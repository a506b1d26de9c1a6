/* The view of the callers and callees of one row, each with its share. Display thread. */

#include "display/formats/page_state.h"
#include "display/screen/ui_state.h"
#include "display/screen/widgets/shorten_name.h"
#include "live/query/row_trees.h"

#define TOTAL_END 6
#define PART_END 14
#define OBJECT_START 16
#define GAP 2

/* A heading has neither a node nor a weight, and the cursor passes over it. */
struct line {
	const char *label; /* for a line without a node */
	const struct call_tree *tree;
	uint32_t node; /* CALL_ROOT for none */
	uint64_t weight;
	bool is_caller;
};

struct calls {
	struct row subject;	/* held */
	struct sort_order keys; /* that it has values for */
	unsigned int names_version;
	struct row_trees *callers;
	struct row_trees *callees;
	uint64_t weight;   /* of the subject */
	bool seen;	   /* it has had a stack since it was opened */
	bool provisional;  /* names were still loading then */
	uint64_t from, to; /* the window that it was chosen in */
	GArray *lines;
	struct list_cursor cursor;
	struct row followed; /* held: the function of the cursor's line */
	bool following, follows_caller;
};

static struct calls *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &calls_view);
}

static struct line *line_at(const struct calls *calls, int index)
{
	return &g_array_index(calls->lines, struct line, index);
}

static void calls_init(void *state, const struct ui_state *ui G_GNUC_UNUSED)
{
	struct calls *calls = state;

	calls->lines = g_array_new(false, false, sizeof(struct line));
}

static void drop_trees(struct calls *calls)
{
	g_array_set_size(calls->lines, 0);
	g_clear_pointer(&calls->callers, row_trees_free);
	g_clear_pointer(&calls->callees, row_trees_free);
}

static void calls_clear(void *state)
{
	struct calls *calls = state;

	drop_trees(calls);
	ui_hold_row(&calls->subject, NULL);
	ui_hold_row(&calls->followed, NULL);
	g_array_unref(calls->lines);
}

/* Opens the view. The subject's keys may be others than the table's. */
static void calls_show(struct ui_state *ui, const struct row *subject)
{
	struct calls *calls = state_of(ui);

	ui_hold_row(&calls->subject, subject);
	calls->names_version = ui->names_version;
	calls->seen = false;
	calls->provisional = ui->names_pending;
	calls->from = ui->query.from;
	calls->to = ui->query.to;
	drop_trees(calls);
	calls->cursor = (struct list_cursor){};
	calls->keys = ui->query.sort;
	calls->keys.count = 0;
	for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
		if (calls->subject.values[key])
			calls->keys.keys[calls->keys.count++] = key;
	ui_show(ui, &calls_view);
}

static uint64_t weight_of(const struct call_tree *tree, uint32_t node)
{
	return call_tree_total(tree, node, SIDE_NOW)->weight;
}

static const struct location *location_of(const struct line *line)
{
	return line->node ? call_tree_location(line->tree, line->node) : NULL;
}

static void add_section(GArray *lines, const struct call_tree *tree, bool is_caller)
{
	const uint32_t top = call_tree_first_child(tree, CALL_ROOT);
	struct line line = { .label = is_caller ? "Callers" : "Callees",
			     .tree = tree,
			     .is_caller = is_caller };

	g_array_append_val(lines, line);
	for (line.node = call_tree_first_child(tree, top); line.node;
	     line.node = call_tree_next_sibling(tree, line.node)) {
		line.weight = weight_of(tree, line.node);
		g_array_append_val(lines, line);
	}
	line.label = is_caller ? "(the stack ends here)" : "(its own code)";
	line.weight = call_tree_self(tree, top, SIDE_NOW)->weight;
	if (line.weight)
		g_array_append_val(lines, line);
}

/* The line of the function's own time has no names. */
static struct row names_of(const struct line *line)
{
	struct row row = {};

	if (line->node) {
		row.values[SORT_SYMBOL] = location_of(line)->symbol;
		row.values[SORT_DSO] = location_of(line)->dso;
	}
	return row;
}

static void follow_cursor(struct calls *calls)
{
	const struct line *line = calls->lines->len ? line_at(calls, calls->cursor.index) : NULL;
	struct row names;

	calls->following = line && line->weight;
	if (!calls->following)
		return;
	names = names_of(line);
	ui_hold_row(&calls->followed, &names);
	calls->follows_caller = line->is_caller;
}

static bool is_followed(const struct calls *calls, const struct line *line)
{
	const struct row names = names_of(line);

	return calls->following && line->weight && line->is_caller == calls->follows_caller &&
	       row_equal(&names, &calls->followed);
}

/* Goes on in the direction of `step` if it can. */
static void leave_heading(struct calls *calls, int step)
{
	struct list_cursor *cursor = &calls->cursor;
	int count = calls->lines->len;

	list_cursor_fit(cursor, cursor->page, count);
	for (int turn = 0; turn < 2; turn++, step = -step) {
		for (int i = cursor->index; i >= 0 && i < count; i += step) {
			if (line_at(calls, i)->weight) {
				cursor->index = i;
				return;
			}
		}
	}
}

/* Takes over both trees. */
static void calls_take(struct ui_state *ui, struct row_trees *callers, struct row_trees *callees)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
	struct calls *calls = state_of(ui);
	struct line blank = { .label = "" };

	calls->weight = weight_of(callers->calls, CALL_ROOT);
	calls->seen |= calls->weight > 0;
	if (calls->weight) {
		add_section(lines, callers->calls, true);
		g_array_append_val(lines, blank);
		add_section(lines, callees->calls, false);
	}
	if (!list_cursor_begin_change(&calls->cursor, ui->by_key))
		follow_cursor(calls);
	for (unsigned int i = 0; i < lines->len; i++) {
		if (is_followed(calls, &g_array_index(lines, struct line, i)))
			calls->cursor.index = i;
	}

	drop_trees(calls);
	g_array_append_vals(calls->lines, lines->data, lines->len);
	calls->callers = callers;
	calls->callees = callees;
	leave_heading(calls, 1);
}

/*
 * A row that was chosen before its name came is gone, and the hottest of its object stands in.
 * False if the subject stays.
 */
static bool replace_unnamed_subject(const struct ui_state *ui, struct history *history)
{
	struct calls *calls = state_of(ui);
	const struct query query = { calls->from, calls->to, ui->query.event, .sort = calls->keys,
				     .children = true };
	struct table *table = query_table(history, &query);
	const struct row *heir = NULL;
	bool is_listed = false;

	for (const struct row *row = table->rows; row != table->rows + table->count; row++) {
		struct row renamed = *row;

		renamed.values[SORT_SYMBOL] = calls->subject.values[SORT_SYMBOL];
		is_listed |= row_equal(row, &calls->subject);
		if (!heir && row_equal(&renamed, &calls->subject))
			heir = row;
	}
	if (heir && !is_listed)
		ui_hold_row(&calls->subject, heir);
	table_free(table);
	return heir && !is_listed;
}

static void calls_update(struct ui_state *ui, struct history *history)
{
	struct calls *calls = state_of(ui);
	struct query query = ui->query;
	struct stack_list *stacks;

	if (calls->subject.kind == FRAME_MANAGED && calls->subject.values[SORT_SYMBOL])
		ui_update_name(history, &calls->subject.values[SORT_SYMBOL], &calls->names_version);
	query.sort = calls->keys;
	query.children = true;
	stacks = query_stack_list(history, &query, STACKS_OF_ROWS);
	calls_take(ui, row_trees_of(stacks, TREE_CALLERS, &calls->subject, 1),
		   row_trees_of(stacks, TREE_INNER_CALLEES, &calls->subject, 1));
	stack_list_unref(stacks);
	if (!calls->weight && calls->provisional && replace_unnamed_subject(ui, history)) {
		calls->provisional = false;
		calls_update(ui, history);
	}
	calls->provisional &= ui->names_pending;
}

static void draw_share(const struct ui_state *ui, struct grid *grid, int y, uint64_t weight)
{
	char figure[FIGURE_SIZE];

	figures_fixed(figure, figures_percent(weight, ui->totals.weight), 1, "%");
	grid_put_right(grid, TOTAL_END, y, ui_share_style(ui, weight), figure);
}

static void draw_subject(const struct ui_state *ui, struct grid *grid, int y)
{
	const struct sort_order *sort = &state_of(ui)->keys;
	const struct calls *calls = state_of(ui);
	int x = 1;

	if (calls->callers) {
		draw_share(ui, grid, y, calls->weight);
		x = TOTAL_END + GAP;
	}
	for (unsigned int i = 0; i < sort->count; i++) {
		enum sort_key key = sort->keys[i];

		x = GAP + name_put_shortened(grid, x, y, grid->width,
					     key == SORT_SYMBOL ? STYLE_STRONG : STYLE_PLAIN,
					     calls->subject.values[key]);
	}
}

/* After the name come the further frames that all of its stacks share, as far as they fit. */
static void draw_chain(struct grid *grid, int x, int y, const struct line *line)
{
	const char *arrow = line->is_caller ? grid_glyph("←", "<-") : grid_glyph("→", "->");
	const struct location *first = location_of(line);
	uint32_t node = line->node;

	x = name_put_shortened(grid, x, y, grid->width, ui_code_style(first->kind), first->symbol);
	while ((node = call_tree_first_child(line->tree, node)) &&
	       weight_of(line->tree, node) == line->weight && x + 5 < grid->width) {
		x = grid_put(grid, x + 1, y, grid->width, STYLE_FAINT, arrow);
		x = name_put_shortened(grid, x + 1, y, grid->width, STYLE_FAINT,
				       call_tree_location(line->tree, node)->symbol);
	}
}

static void draw_line(const struct ui_state *ui, struct grid *grid, int y, int symbol_start,
		      const struct line *line)
{
	char figure[FIGURE_SIZE];

	if (!line->weight) {
		grid_put(grid, 1, y, grid->width, STYLE_STRONG, line->label);
		return;
	}
	draw_share(ui, grid, y, line->weight);
	figures_fixed(figure, figures_percent(line->weight, state_of(ui)->weight), 1, "%");
	grid_put_right(grid, PART_END, y, STYLE_PLAIN, figure);
	if (!line->node) {
		grid_put(grid, symbol_start, y, grid->width, STYLE_FAINT, line->label);
		return;
	}
	grid_put(grid, OBJECT_START, y, symbol_start - OBJECT_START - GAP,
		 ui_code_style(location_of(line)->kind), location_of(line)->dso);
	draw_chain(grid, symbol_start, y, line);
}

static int find_symbol_start(const struct calls *calls, struct grid *grid)
{
	int widest = grid_measure(grid, "Object");

	for (unsigned int i = 0; i < calls->lines->len; i++) {
		const struct location *location = location_of(line_at(calls, i));
		int width = location ? grid_measure(grid, location->dso) : 0;

		widest = MAX(widest, width);
	}
	return OBJECT_START + MIN(widest, grid->width / 5) + GAP;
}

static void draw_titles(struct grid *grid, int y, int symbol_start)
{
	grid_paint(grid, y, STYLE_TITLE);
	grid_put_right(grid, TOTAL_END, y, STYLE_TITLE, "Total");
	grid_put_right(grid, PART_END, y, STYLE_TITLE, "Part");
	grid_put(grid, OBJECT_START, y, symbol_start - OBJECT_START - GAP, STYLE_TITLE, "Object");
	grid_put(grid, symbol_start, y, grid->width, STYLE_TITLE, "Symbol");
}

/* The row was chosen among samples that have no stacks, and has had none since. */
static bool awaits_stacks(const struct ui_state *ui)
{
	const struct calls *calls = state_of(ui);

	return !calls->seen && calls->from < ui->info->status->stacks_since && ui->totals.span;
}

static void calls_draw(struct ui_state *ui, struct area area)
{
	struct calls *calls = state_of(ui);
	struct list_cursor *cursor = &calls->cursor;
	int symbol_start = find_symbol_start(calls, area.grid);
	int y = area.top, end = area.top + area.height, count = calls->lines->len;

	if (end - y > 1)
		draw_subject(ui, area.grid, y++);
	if (!count && awaits_stacks(ui)) {
		ui_show_message(area,
				ui->frozen || ui->target_ended
					? "It ran before stacks were taken."
					: "Stacks are taken now. Waiting for it to run again.");
		return;
	}
	if (!count) {
		ui_explain_empty(ui, area, "It has no samples in this window.");
		return;
	}
	if (end - y > 1)
		draw_titles(area.grid, y++, symbol_start);

	if (cursor->index == 1)
		cursor->top = 0; /* or the first heading could never come back into sight */
	list_cursor_fit(cursor, end - y, count);
	cursor->y = y;
	for (int i = cursor->top; i < count && y < end; i++, y++) {
		draw_line(ui, area.grid, y, symbol_start, line_at(calls, i));
		if (i == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

static void calls_move(struct ui_state *ui, enum motion motion)
{
	struct calls *calls = state_of(ui);

	list_cursor_move(&calls->cursor, motion, calls->lines->len);
	leave_heading(calls, motion == MOTION_UP || motion == MOTION_PAGE_UP ? -1 : 1);
}

static bool calls_point(struct ui_state *ui, int x G_GNUC_UNUSED, int y)
{
	struct calls *calls = state_of(ui);
	bool hit = list_cursor_point(&calls->cursor, y, calls->lines->len);

	leave_heading(calls, 1);
	return hit;
}

/* The keys of the task keep their values, so a walk stays in the same process. */
static bool calls_selected(const struct ui_state *ui, struct row *row)
{
	const struct calls *calls = state_of(ui);
	const struct location *location =
		calls->lines->len ? location_of(line_at(calls, calls->cursor.index)) : NULL;

	*row = calls->subject;
	if (location) {
		row->kind = location->kind;
		row->values[SORT_SYMBOL] = location->symbol;
		row->values[SORT_DSO] = location->dso;
		row->values[SORT_SRCLINE] = row->values[SORT_SRCFILE] = NULL;
	}
	return true;
}

static void calls_open(struct ui_state *ui)
{
	struct row next;

	calls_selected(ui, &next);
	if (!row_equal(&next, &state_of(ui)->subject))
		calls_show(ui, &next);
}

static void calls_set_page(const struct ui_state *ui, struct page_state *page)
{
	page->function = state_of(ui)->subject.values[SORT_SYMBOL];
	page->object = state_of(ui)->subject.values[SORT_DSO];
	if (page->function)
		page->view = "callers";
}

static void calls_back(struct ui_state *ui)
{
	drop_trees(state_of(ui));
	ui_show(ui, ui->tab);
}

const struct view_ops calls_view = {
	.title = "Callers and callees",
	.show_row = calls_show,
	.state_size = sizeof(struct calls),
	.init = calls_init,
	.clear = calls_clear,
	.needs_stacks = true,
	.update = calls_update,
	.draw = calls_draw,
	.move = calls_move,
	.open = calls_open,
	.back = calls_back,
	.point = calls_point,
	.selected = calls_selected,
	.set_page = calls_set_page,
};
