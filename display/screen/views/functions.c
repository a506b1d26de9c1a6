#include "display/screen/views/functions.h"

#include "display/screen/compare_mode.h"
#include "display/screen/views/callers_callees.h"
#include "display/screen/views/function_columns.h"
#include "display/screen/widgets/row_cursor.h"
#include "display/text/omitted_rows.h"

#define NOTE_HEIGHT_MIN 6

struct functions {
	struct table *table;
	struct layout layout;
	GArray *lines;	     /* struct hierarchy_line; in a flat table, each is a leaf */
	bool all_open;	     /* of the nested lines, apart from */
	GHashTable *flipped; /* these, as held rows */
	struct row_cursor row_cursor;
	struct omitted_rows omitted; /* by -E, -f and --percent-limit */
};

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

struct functions *functions_new(void)
{
	struct functions *view = g_new0(struct functions, 1);

	view->lines = g_array_new(false, false, sizeof(struct hierarchy_line));
	view->flipped = g_hash_table_new_full(row_hash, row_equal, held_row_free, NULL);
	view->row_cursor =
		(struct row_cursor){ &view->layout.widget.cursor, view, .identify = identify };
	return view;
}

void functions_free(struct functions *view)
{
	row_cursor_clear(&view->row_cursor);
	g_hash_table_unref(view->flipped);
	g_array_unref(view->lines);
	layout_clear(&view->layout);
	table_free(view->table);
	g_free(view);
}

static const struct hierarchy_line *selected(const struct functions *view)
{
	return view->lines->len ? line_at(view, view->layout.widget.cursor.index) : NULL;
}

/* A search opens all, so that what it found is in sight. */
static bool is_open(const struct ui_state *ui, const struct hierarchy_line *line)
{
	const struct functions *view = ui->functions;

	return (view->all_open || ui->search->len) !=
	       g_hash_table_contains(view->flipped, &line->sums);
}

static int compare_rows(const void *a, const void *b, void *column)
{
	return column_compare(column, *(struct row *const *)a, *(struct row *const *)b);
}

static void list_flat(const struct ui_state *ui, GPtrArray *rows, size_t limit)
{
	struct functions *view = ui->functions;

	/* The table comes sorted by self, and ties keep that order. */
	if (view->layout.widget.sorted_by || ui->baseline.marked)
		g_ptr_array_sort_with_data(rows, compare_rows,
					   (void *)layout_sorted_column(&view->layout));
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		struct hierarchy_line line = { .is_leaf = true, .first = row, .sums = *row };

		if (view->lines->len < (limit ?: SIZE_MAX) &&
		    (ui->baseline.marked || figures_reach_limits(ui->settings, &ui->totals, row)))
			g_array_append_val(view->lines, line);
		else
			omitted_add(&view->omitted, row);
	}
}

static void list_nested(const struct ui_state *ui, const GPtrArray *rows, size_t limit)
{
	struct functions *view = ui->functions;
	g_autoptr(GArray) all =
		hierarchy_nest((const struct row *const *)rows->pdata, rows->len, &ui->query.sort,
			       layout_sorted_column(&view->layout));
	unsigned int deepest = 0;

	if (!ui->baseline.marked)
		view->omitted = hierarchy_trim(all, ui->settings, &ui->totals, limit);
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
	struct functions *view = ui->functions;
	const struct table *table = view->table;

	for (struct row *row = table->rows; row != table->rows + table->count; row++)
		if (search_matches_row(row, wanted))
			g_ptr_array_add(rows, row);
	g_array_set_size(view->lines, 0);
	view->omitted = (struct omitted_rows){};
	if (view->layout.nested)
		list_nested(ui, rows, limits->limit_given ? limits->limit : 0);
	else
		list_flat(ui, rows, limits->limit_given ? limits->limit : 0);
	row_cursor_find(&view->row_cursor, view->lines->len);
}

static void functions_update(struct ui_state *ui, struct history *history)
{
	struct functions *view = ui->functions;

	table_free(view->table);
	view->table = query_table(history, &ui->query);
	compare_mode_subtract(ui, view->table);
	layout_update(&view->layout, ui, history, view->table);
	arrange(ui);
}

static void functions_search(struct ui_state *ui)
{
	ui->functions->row_cursor.following &= !ui->search->len;
	arrange(ui);
}

void functions_shift_sort(struct ui_state *ui, int step)
{
	table_widget_shift_sort(&ui->functions->layout.widget, step);
	arrange(ui);
}

void functions_toggle_nesting(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->settings->rows.hierarchy = !ui->settings->rows.hierarchy;
	ui->must_update = true;
}

static void flip(struct functions *view, const struct row *row)
{
	if (g_hash_table_remove(view->flipped, row))
		return;
	row_acquire_values(row);
	g_hash_table_add(view->flipped, g_memdup2(row, sizeof(*row)));
}

void functions_fold(struct ui_state *ui, int fold)
{
	struct functions *view = ui->functions;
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
	const struct functions *view = ui->functions;
	const struct hierarchy_line *line = line_at(view, index);

	layout_fill(&view->layout, ui, line, column, cell);
	if (view->layout.nested && column == view->layout.widget.count - 1)
		cell->mark = line->is_leaf ? "" : is_open(ui, line) ? "-" : "+";
}

static void functions_draw(struct ui_state *ui, struct area area)
{
	struct functions *view = ui->functions;
	g_autofree char *omitted = omitted_describe(&view->omitted, &ui->totals, 1);

	if (omitted && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 1, area.top + --area.height, area.grid->width, STYLE_FAINT,
			 omitted);
	table_widget_draw(&view->layout.widget, ui, area, view->lines->len, fill);
	if (!view->lines->len)
		ui_explain_empty(ui, area, "The filters hide every row.");
}

static void functions_move(struct ui_state *ui, enum motion motion)
{
	struct functions *view = ui->functions;

	row_cursor_move(&view->row_cursor, motion, view->lines->len);
}

static bool functions_point(struct ui_state *ui, int x, int y)
{
	struct functions *view = ui->functions;

	if (table_widget_point_at_title(&view->layout.widget, x, y))
		arrange(ui);
	return row_cursor_point(&view->row_cursor, y, view->lines->len);
}

static bool functions_selected(const struct ui_state *ui, struct row *row)
{
	const struct hierarchy_line *line = selected(ui->functions);

	if (line)
		*row = line->sums;
	return line;
}

static void functions_open(struct ui_state *ui)
{
	struct functions *view = ui->functions;

	row_cursor_hold(&view->row_cursor, view->lines->len);
	if (selected(view) && selected(view)->is_leaf)
		calls_show(ui, &view->row_cursor.followed);
	else
		functions_fold(ui, FOLD_TOGGLE);
}

const struct view_ops functions_view = {
	.title = "Functions",
	.compares = true,
	.search = functions_search,
	.update = functions_update,
	.draw = functions_draw,
	.move = functions_move,
	.open = functions_open,
	.back = ui_back,
	.point = functions_point,
	.selected = functions_selected,
};
