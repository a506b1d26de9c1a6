/*
 * The functions view: the table of rows, flat or nested, filtered and sorted as the user likes.
 * Display thread.
 */
#include <string.h>

#include "display/screen/compare_mode.h"
#include "display/screen/time_bar.h"
#include "display/screen/ui_state.h"
#include "display/screen/widgets/row_cursor.h"
#include "display/screen/widgets/table_widget.h"
#include "display/text/hierarchy.h"
#include "display/text/omitted_rows.h"
#include "display/text/own_callers.h"
#include "live/query/row_counter.h"
#include "live/query/row_trend.h"

struct layout {
	struct columns columns;
	bool nested;
	struct table_widget widget;
	int sources[TABLE_WIDGET_COLUMNS_MAX]; /* by widget column: its index in `columns` */
	char *nested_title;
	struct trends *trends; /* NULL if nested */
	double trend_peak;     /* of the rows that are listed */
};

#define PERCENT_WIDTH 6 /* of 100.0% */
#define HEADROOM 1.4	/* a full bar would touch the row above */
#define FAINT_PERCENT 5
#define LEVEL_INDENT 2
#define SOURCE_TREND (-1)

static void add(struct layout *layout, int source, const char *title, enum cell_kind kind,
		int width)
{
	layout->sources[layout->widget.count] = source;
	table_widget_add_column(&layout->widget, title, kind, width);
}

static void add_nested_names(struct layout *layout, unsigned int first)
{
	GString *title = g_string_new(NULL);

	for (unsigned int i = first; i < layout->columns.count; i++)
		g_string_append_printf(title, "%s%s", i > first ? " / " : "",
				       layout->columns.at[i].title);
	g_free(layout->nested_title);
	layout->nested_title = g_string_free(title, false);
	add(layout, first, layout->nested_title, CELL_SYMBOL, 0);
}

static void build_table_widget(struct layout *layout)
{
	const struct column *at = layout->columns.at;
	unsigned int i = 0;

	layout->widget = (struct table_widget){ .cursor = layout->widget.cursor };
	for (; at[i].unit != UNIT_NAME; i++)
		if (!layout->nested || column_adds_up(&at[i]))
			add(layout, i, at[i].title, CELL_FIGURE,
			    at[i].unit == UNIT_COUNT ? 0 : PERCENT_WIDTH);
	if (layout->nested) {
		add_nested_names(layout, i);
		return;
	}
	add(layout, SOURCE_TREND, "Trend", CELL_EXTRA, TREND_STEPS);
	for (; i < layout->columns.count; i++) {
		enum cell_kind kind = at[i].key == SORT_SYMBOL ? CELL_SYMBOL : CELL_NAME;

		add(layout, i, at[i].title, column_aligns_right(&at[i]) ? CELL_NUMBER : kind, 0);
	}
}

static bool have_same_titles(const struct columns *a, const struct columns *b)
{
	for (unsigned int i = 0; a->count == b->count && i < a->count; i++)
		if (strcmp(a->at[i].title, b->at[i].title) || a->at[i].key != b->at[i].key)
			return false;
	return a->count == b->count;
}

static const struct column *layout_sorted_column(const struct layout *layout)
{
	return &layout->columns.at[layout->sources[layout->widget.sorted_by]];
}

/* The user's choice of order stays, unless a baseline has come to lead. */
static void choose_columns(struct layout *layout, const struct ui_state *ui)
{
	const char *sorted = layout->widget.count ? layout_sorted_column(layout)->title : "";
	bool compared = layout->columns.at[0].unit == UNIT_CHANGE;
	struct columns columns;

	columns_choose(&columns, &ui->options, ui->info);
	if (ui->baseline.marked)
		columns_lead_with_change(&columns, ui->baseline.comparison, true);
	layout->columns.info = ui->info;
	layout->columns.comparison = columns.comparison;
	if (have_same_titles(&columns, &layout->columns) && layout->nested == ui->options.hierarchy)
		return;
	layout->columns = columns;
	layout->nested = ui->options.hierarchy;
	build_table_widget(layout);
	for (int i = 0; compared == ui->baseline.marked && i < layout->widget.count; i++)
		if (!strcmp(layout->widget.columns[i].title, sorted))
			layout->widget.sorted_by = i;
}

/* Whole slices, and together no less than the window. */
static uint64_t trend_step(const struct ui_state *ui)
{
	uint64_t slice = MIN(ui->settings->time.refresh, NSEC_PER_SEC);
	uint64_t length = ui->totals.span, all;

	/* Profiles read from files may have gaps, and slices longer than a second. */
	if (ui->info->run->resolved && ui->timeline) {
		slice = ui->timeline->resolution;
		length = ui->query.to - CLAMP(ui->timeline->from, ui->query.from, ui->query.to);
	}
	all = TREND_STEPS * slice;
	return MAX((length + all - 1) / all, 1) * slice;
}

/* A zoom into a small process leaves only small shares. */
static bool is_faint(const struct ui_state *ui, const struct table *table)
{
	uint64_t most = 0;

	for (size_t i = 0; ui->zoomed.count && i < table->count; i++)
		most = MAX(most, table->rows[i].self);
	return most && figures_percent(most, table->totals.weight) < FAINT_PERCENT;
}

/* All rows have one scale. A step without samples is blank. */
static void fill_trend(const struct layout *layout, const struct row *row, struct table_cell *cell)
{
	double loads[TREND_STEPS], peak = layout->trend_peak;

	trends_read(layout->trends, row, loads);
	for (int step = 0; step < TREND_STEPS; step++)
		g_strlcat(cell->figure,
			  loads[step] > 0 ? time_bar_glyph(loads[step], peak * HEADROOM) : " ",
			  sizeof(cell->figure));
	cell->text = cell->figure;
	cell->style = STYLE_FAINT;
}

static enum style name_style(enum sort_key key, const struct row *row)
{
	return key == SORT_DSO || key == SORT_SYMBOL ? ui_code_style(row->kind) : STYLE_PLAIN;
}

static enum style style_of(const struct ui_state *ui, const struct column *column,
			   const struct row *row)
{
	if (column->unit == UNIT_CHANGE)
		return compare_mode_style(ui, row->change);
	if (column->unit == UNIT_SHARE)
		return ui_share_style(ui, column->amount(row));
	return column->unit == UNIT_NAME ? name_style(column->key, row) : STYLE_PLAIN;
}

static void layout_fill(const struct layout *layout, const struct ui_state *ui,
			const struct hierarchy_line *line, int index, struct table_cell *cell)
{
	int source = layout->sources[index];

	if (source == SOURCE_TREND) {
		fill_trend(layout, &line->sums, cell);
	} else if (layout->nested && layout->columns.at[source].unit == UNIT_NAME) {
		cell->text = line->value;
		cell->indent = (int)line->level * LEVEL_INDENT;
		cell->style = name_style(line->key, line->first);
	} else {
		cell->text = columns_cell(&layout->columns, source, &ui->totals, &line->sums,
					  cell->figure);
		cell->style = style_of(ui, &layout->columns.at[source], &line->sums);
	}
}

enum fold {
	FOLD_TOGGLE,
	FOLD_OPEN,
	FOLD_CLOSE,
	FOLD_OPEN_ALL,
	FOLD_CLOSE_ALL,
};

#define NOTE_HEIGHT_MIN 6

/* Putting thousands of rows in order is most of a refresh, so it waits until one is looked for. */
#define TOP_ROWS 100

struct functions {
	struct query query;
	struct row_counter counter; /* if there is a table */
	struct table *table;	    /* may omit all but TOP_ROWS; see needs_all_rows() */
	struct layout layout;
	GArray *lines;	     /* struct hierarchy_line; in a flat table, each is a leaf */
	bool all_open;	     /* whether nested lines are open by default */
	GHashTable *flipped; /* the rows that differ from that default */
	struct row_cursor row_cursor;
	struct omitted_rows omitted; /* by -E, -f and --percent-limit */
};

static struct functions *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &functions_view);
}

static void held_row_free(void *row)
{
	row_release_values(row);
	g_free(row);
}

static struct hierarchy_line *line_at(const struct functions *view, int index)
{
	return &g_array_index(view->lines, struct hierarchy_line, index);
}

static struct row identify(const void *view, int line)
{
	return line_at(view, line)->sums;
}

static void functions_init(void *state, const struct ui_state *ui G_GNUC_UNUSED)
{
	struct functions *view = state;

	view->lines = g_array_new(false, false, sizeof(struct hierarchy_line));
	view->flipped = g_hash_table_new_full(row_hash, row_equal, held_row_free, NULL);
	view->row_cursor =
		(struct row_cursor){ &view->layout.widget.cursor, view, .identify = identify };
}

static void forget_table(struct functions *view)
{
	g_clear_pointer(&view->layout.trends, trends_free);
	if (view->table)
		row_counter_clear(&view->counter);
	g_clear_pointer(&view->table, table_free);
}

static void functions_clear(void *state)
{
	struct functions *view = state;

	row_cursor_clear(&view->row_cursor);
	g_hash_table_unref(view->flipped);
	g_array_unref(view->lines);
	forget_table(view);
	g_free(view->layout.nested_title);
}

static const struct hierarchy_line *selected(const struct functions *view)
{
	return view->lines->len ? line_at(view, view->layout.widget.cursor.index) : NULL;
}

/* A search opens all, so that what it found is in sight. */
static bool is_open(const struct ui_state *ui, const struct hierarchy_line *line)
{
	const struct functions *view = state_of(ui);

	return (view->all_open || ui->search->len) !=
	       g_hash_table_contains(view->flipped, &line->sums);
}

static int compare_rows(const void *a, const void *b, void *column)
{
	return column_compare(column, *(struct row *const *)a, *(struct row *const *)b);
}

static bool is_partial(const struct functions *view)
{
	return view->table && view->table->omitted.count;
}

/* False if the lines are the table's rows in its own order, and the cursor rests on the first. */
static bool needs_all_rows(const struct ui_state *ui)
{
	const struct row_settings *limits = &ui->settings->rows;
	const struct functions *view = state_of(ui);

	return view->layout.nested || view->layout.widget.sorted_by || view->query.children ||
	       ui->search->len || ui->baseline.marked || view->row_cursor.following ||
	       view->row_cursor.seeking || limits->limit_given || limits->min_samples ||
	       limits->percent_limit;
}

/* The lines must be arranged anew after it. False if the table was whole already. */
static bool complete_table(struct functions *view)
{
	if (!is_partial(view))
		return false;
	table_free(view->table);
	view->table = row_counter_table(&view->counter, 0);
	return true;
}

static void list_flat(const struct ui_state *ui, GPtrArray *rows, size_t limit)
{
	struct functions *view = state_of(ui);

	/* The table comes sorted by its first column, and ties keep that order. */
	if (view->layout.widget.sorted_by)
		g_ptr_array_sort_with_data(rows, compare_rows,
					   (void *)layout_sorted_column(&view->layout));
	else if (rows->len && ui->query.children && !ui->baseline.marked)
		own_callers_raise(rows, &ui->totals, view->layout.columns.decimals);
	view->layout.trend_peak = is_partial(view) ? trends_peak(view->layout.trends, NULL) : 0;
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		struct hierarchy_line line = { .is_leaf = true, .first = row, .sums = *row };

		if (view->lines->len < (limit ?: SIZE_MAX) &&
		    (ui->baseline.marked || figures_reach_limits(&ui->options, &ui->totals, row)))
			g_array_append_val(view->lines, line);
		else
			omitted_add(&view->omitted, row);
		view->layout.trend_peak =
			MAX(view->layout.trend_peak, trends_peak(view->layout.trends, row));
	}
}

static void list_nested(const struct ui_state *ui, const GPtrArray *rows, size_t limit)
{
	struct functions *view = state_of(ui);
	g_autoptr(GArray) all =
		hierarchy_nest((const struct row *const *)rows->pdata, rows->len, &ui->query.sort,
			       layout_sorted_column(&view->layout));
	unsigned int deepest = 0;

	if (!ui->baseline.marked)
		view->omitted = hierarchy_trim(all, &ui->options, &ui->totals, NULL, limit);
	for (size_t i = 0; i < all->len; i++) {
		const struct hierarchy_line *line = &g_array_index(all, struct hierarchy_line, i);

		if (line->level > deepest)
			continue;
		g_array_append_val(view->lines, *line);
		deepest = line->level + (!line->is_leaf && is_open(ui, line));
	}
}

static void arrange(const struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	const struct row_settings *limits = &ui->settings->rows;
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct functions *view = state_of(ui);
	const struct table *table;

	if (needs_all_rows(ui))
		complete_table(view);
	table = view->table;
	for (struct row *row = table->rows; row != table->rows + table->count; row++)
		if (search_matches_row(row, wanted))
			g_ptr_array_add(rows, row);
	g_array_set_size(view->lines, 0);
	view->omitted = (struct omitted_rows){};
	if (view->layout.nested)
		list_nested(ui, rows, limits->limit_given ? limits->limit : 0);
	else
		list_flat(ui, rows, limits->limit_given ? limits->limit : 0);
	row_cursor_find(&view->row_cursor, view->lines->len, ui->by_key);
}

static void functions_update(struct ui_state *ui, struct history *history)
{
	struct functions *view = state_of(ui);
	struct layout *layout = &view->layout;

	forget_table(view);
	choose_columns(layout, ui);
	view->query = ui->query;
	row_counter_init(&view->counter, &view->query);
	row_counter_run(&view->counter, history);
	view->table = compare_mode_join_table(
		ui, row_counter_table(&view->counter, needs_all_rows(ui) ? 0 : TOP_ROWS));
	layout->columns.decimals = is_faint(ui, view->table) ? 2 : 1;
	/* Trends reach back past the window, but only a baseline has rows that it lacks. */
	view->counter.grouping.closed = !ui->baseline.marked;
	if (!layout->nested)
		layout->trends = trends_new(&view->counter.grouping, history, trend_step(ui));
	arrange(ui);
}

static void functions_search(struct ui_state *ui)
{
	state_of(ui)->row_cursor.following &= !ui->search->len;
	arrange(ui);
}

/* Callers have rows too, once there are stacks. */
static bool functions_searched_keys(const struct ui_state *ui,
				    struct sort_order *keys G_GNUC_UNUSED)
{
	return ui->info->status->stacks && ui->options.stacks.children && !ui->options.hierarchy;
}

static void functions_shift_sort(struct ui_state *ui, int step)
{
	table_widget_shift_sort(&state_of(ui)->layout.widget, step);
	arrange(ui);
}

static void functions_toggle_nesting(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->options.hierarchy = !ui->options.hierarchy;
	ui->must_update = true;
}

static void flip(struct functions *view, const struct row *row)
{
	if (g_hash_table_remove(view->flipped, row))
		return;
	row_acquire_values(row);
	g_hash_table_add(view->flipped, g_memdup2(row, sizeof(*row)));
}

static void functions_fold(struct ui_state *ui, int fold)
{
	struct functions *view = state_of(ui);
	const struct hierarchy_line *line = selected(view);
	struct list_cursor *cursor = &view->layout.widget.cursor;

	if (!line)
		return;
	if (fold == FOLD_OPEN_ALL || fold == FOLD_CLOSE_ALL) {
		g_hash_table_remove_all(view->flipped);
		view->all_open = fold == FOLD_OPEN_ALL;
	} else if (!line->is_leaf &&
		   (fold == FOLD_TOGGLE || is_open(ui, line) == (fold == FOLD_CLOSE))) {
		flip(view, &line->sums);
	} else if (fold == FOLD_CLOSE) {
		while (line->level && line_at(view, cursor->index)->level >= line->level)
			cursor->index--;
	}
	if (fold == FOLD_CLOSE_ALL)
		view->row_cursor.following = false;
	else
		row_cursor_hold(&view->row_cursor, view->lines->len);
	arrange(ui);
}

static void fill(const struct ui_state *ui, int index, int column, struct table_cell *cell)
{
	const struct functions *view = state_of(ui);
	const struct hierarchy_line *line = line_at(view, index);

	layout_fill(&view->layout, ui, line, column, cell);
	if (view->layout.nested && column == view->layout.widget.count - 1)
		cell->mark = line->is_leaf ? "" : is_open(ui, line) ? "-" : "+";
}

static void functions_draw(struct ui_state *ui, struct area area)
{
	struct functions *view = state_of(ui);
	g_autofree char *omitted = omitted_describe(&view->omitted, ui->info, &ui->totals, 1);

	if (area.height > TOP_ROWS && complete_table(view))
		arrange(ui);
	if (omitted && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 1, area.top + --area.height, area.grid->width, STYLE_FAINT,
			 omitted);
	table_widget_draw(&view->layout.widget, ui, area, view->lines->len, fill);
	if (!view->lines->len)
		ui_explain_empty(ui, area, "The filters hide every row.");
}

static void functions_move(struct ui_state *ui, enum motion motion)
{
	struct functions *view = state_of(ui);

	if (complete_table(view))
		arrange(ui);
	row_cursor_move(&view->row_cursor, motion, view->lines->len);
}

static bool functions_point(struct ui_state *ui, int x, int y)
{
	struct functions *view = state_of(ui);

	if (table_widget_point_at_title(&view->layout.widget, x, y))
		arrange(ui);
	return row_cursor_point(&view->row_cursor, y, view->lines->len);
}

static bool functions_selected(const struct ui_state *ui, struct row *row)
{
	const struct hierarchy_line *line = selected(state_of(ui));

	if (line)
		*row = line->sums;
	return line;
}

static void functions_open(struct ui_state *ui)
{
	struct functions *view = state_of(ui);

	row_cursor_hold(&view->row_cursor, view->lines->len);
	if (!selected(view) || !selected(view)->is_leaf) {
		functions_fold(ui, FOLD_TOGGLE);
	} else if (ui->info->times_calls) {
		ui_toggle_overlay(ui, &row_latency_view);
		ui->must_update = true;
	} else {
		calls_view.show_row(ui, &view->row_cursor.followed);
	}
}

static void functions_show(struct ui_state *ui, const struct row *row)
{
	row_cursor_seek(&state_of(ui)->row_cursor, row);
	ui_show(ui, &functions_view);
}

static bool is_nested(const struct ui_state *ui)
{
	return ui->options.hierarchy;
}

/* clang-format off */
static const struct binding keys[] = {
	{ { INPUT_RIGHT, '+' }, "+ Right", "Nested: open the line", functions_fold, .applies = is_nested, .argument = FOLD_OPEN },
	{ { INPUT_LEFT, '-' }, "- Left", "Nested: close it, or go to its parent",
	  functions_fold, .applies = is_nested, .argument = FOLD_CLOSE },
	{ { 'E', 'e' }, "E e", "Nested: open all", functions_fold, .applies = is_nested, .argument = FOLD_OPEN_ALL, .hint = "open all" },
	{ { 'C' }, "C", "Nested: close all", functions_fold, .applies = is_nested, .argument = FOLD_CLOSE_ALL },
	{ { 'H' }, "H", "Nest the rows by their keys, or lay them flat", .act = functions_toggle_nesting },
	{ { 's', '>', INPUT_RIGHT }, "s > Right", "Sort by the next column", functions_shift_sort, .argument = 1 },
	{ { '<', INPUT_LEFT }, "< Left", "Sort by the previous column", functions_shift_sort, .argument = -1 },
	{},
};
/* clang-format on */

const struct view_ops functions_view = {
	.title = "Functions",
	.keys = keys,
	.show_row = functions_show,
	.shows_commands = true,
	.state_size = sizeof(struct functions),
	.init = functions_init,
	.clear = functions_clear,
	.compares = true,
	.search = functions_search,
	.searched_keys = functions_searched_keys,
	.update = functions_update,
	.draw = functions_draw,
	.move = functions_move,
	.open = functions_open,
	.back = ui_back,
	.point = functions_point,
	.selected = functions_selected,
};
