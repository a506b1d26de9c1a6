#include "display/screen/tables/functions.h"

#include <math.h>
#include <string.h>

#include "display/screen/frame/zoom.h"
#include "display/screen/tables/calls.h"

#define GAP 2
#define PERCENT_WIDTH 6 /* of 100.0% */
#define NAME_WIDTH_MIN 4
#define NOTABLE_CHANGE 1.0 /* percent */

void functions_choose_columns(struct scene *scene)
{
	struct functions *functions = &scene->functions;

	columns_choose(&functions->columns, scene->settings, scene->info);
	if (scene->baseline.marked)
		columns_lead_with_change(&functions->columns);
	memset(functions->widths, 0, sizeof(functions->widths));
	functions->sorted_by = 0;
}

void functions_init(struct scene *scene)
{
	functions_choose_columns(scene);
	scene->functions.rows = g_ptr_array_new();
}

void functions_release(struct scene *scene)
{
	scene_hold_row(&scene->functions.followed, NULL);
	g_ptr_array_unref(scene->functions.rows);
}

static bool row_matches(const struct row *row, const char *wanted)
{
	for (int key = 0; *wanted && key < SORT_KEY_COUNT; key++) {
		if (row->values[key] && scene_name_matches(row->values[key], wanted))
			return true;
	}
	return !*wanted;
}

static int compare_rows(const void *a, const void *b, void *column)
{
	return column_compare(column, *(struct row *const *)a, *(struct row *const *)b);
}

static void follow_cursor(struct functions *functions)
{
	functions->following &= functions->rows->len > 0;
	if (functions->following)
		scene_hold_row(&functions->followed,
			       functions->rows->pdata[functions->cursor.index]);
}

/* If the followed row has gone, the one that takes its place is followed. */
static void place_cursor(struct functions *functions)
{
	struct cursor *cursor = &functions->cursor;

	if (!functions->following)
		cursor->index = 0;
	for (unsigned int i = 0; functions->following && i < functions->rows->len; i++) {
		const struct row *row = functions->rows->pdata[i];

		if (!memcmp(row->values, functions->followed.values, sizeof(row->values)))
			cursor->index = i;
	}
	cursor_fit(cursor, cursor->page, functions->rows->len);
	follow_cursor(functions);
}

void functions_arrange(struct scene *scene)
{
	g_autofree char *wanted = g_utf8_casefold(scene->search->str, -1);
	const struct row_settings *limits = &scene->settings->rows;
	struct functions *functions = &scene->functions;
	struct table *table = scene->table;

	g_ptr_array_set_size(functions->rows, 0);
	for (struct row *row = table->rows; row != table->rows + table->count; row++) {
		if (figures_reach_limits(scene->settings, &table->totals, row) &&
		    row_matches(row, wanted))
			g_ptr_array_add(functions->rows, row);
	}
	/* The table comes sorted by self, and ties keep that order. */
	if (functions->sorted_by || scene->baseline.marked)
		g_ptr_array_sort_with_data(functions->rows, compare_rows,
					   &functions->columns.at[functions->sorted_by]);
	if (limits->limit_given && limits->limit && functions->rows->len > limits->limit)
		g_ptr_array_set_size(functions->rows, limits->limit);
	place_cursor(functions);
}

const struct row *functions_selected(const struct scene *scene)
{
	const struct functions *functions = &scene->functions;

	return functions->rows->len ? functions->rows->pdata[functions->cursor.index] : NULL;
}

void functions_shift_sort(struct scene *scene, int step)
{
	struct functions *functions = &scene->functions;
	unsigned int count = functions->columns.count;

	functions->sorted_by = (functions->sorted_by + count + step) % count;
	functions_arrange(scene);
}

static void measure_columns(struct scene *scene, struct grid *grid, int first, int end)
{
	struct functions *functions = &scene->functions;
	char figure[FIGURE_SIZE];

	for (unsigned int i = 0; i < functions->columns.count; i++) {
		const struct column *column = &functions->columns.at[i];
		int *width = &functions->widths[i];

		*width = MAX(*width, (int)strlen(column->title));
		if (column->unit != UNIT_COUNT && column->unit != UNIT_NAME)
			*width = MAX(*width, PERCENT_WIDTH);
		for (int row = first; row < end; row++) {
			int needed = grid_measure(
				grid, columns_cell(&functions->columns, i, &scene->table->totals,
						   functions->rows->pdata[row], figure));

			*width = MAX(*width, MIN(needed, grid->width));
		}
	}
}

/* The name that can best spare a column, or -1. The symbol may be twice as wide as the others. */
static int roomiest_column(const struct columns *columns, const int *widths)
{
	int roomiest = -1, most = 0;

	for (unsigned int i = 0; i < columns->count; i++) {
		int room = widths[i] * (columns->at[i].key == SORT_SYMBOL ? 1 : 2);

		if (!column_aligns_right(&columns->at[i]) && widths[i] > NAME_WIDTH_MIN &&
		    room > most) {
			roomiest = i;
			most = room;
		}
	}
	return roomiest;
}

static void fit_columns(const struct functions *functions, int room, int *widths)
{
	int excess = -GAP - room, index;

	for (unsigned int i = 0; i < functions->columns.count; i++) {
		widths[i] = functions->widths[i];
		excess += GAP + widths[i];
	}
	while (excess-- > 0 && (index = roomiest_column(&functions->columns, widths)) >= 0)
		widths[index]--;
}

/* Returns the column after the text. */
static int put_cell(struct grid *grid, int x, int y, int width, const struct column *column,
		    enum style style, const char *text)
{
	if (!column_aligns_right(column))
		return grid_put(grid, x, y, width, style, text);
	grid_put_right(grid, x + width, y, style, text);
	return x + width;
}

static void draw_titles(const struct functions *functions, struct grid *grid, int y,
			const int *widths)
{
	grid_paint(grid, y, STYLE_TITLE);
	for (int i = 0, x = 0; i < (int)functions->columns.count; x += widths[i++] + GAP) {
		const struct column *column = &functions->columns.at[i];
		bool sorted = i == (int)functions->sorted_by;
		int end = put_cell(grid, x, y, widths[i], column,
				   sorted ? STYLE_SORTED : STYLE_TITLE, column->title);

		if (sorted)
			grid_put(grid, end, y, 1, STYLE_SORTED,
				 column->unit != UNIT_NAME ? grid_glyph("▾", "v")
							   : grid_glyph("▴", "^"));
	}
}

static enum style style_of(const struct scene *scene, const struct column *column,
			   const struct row *row)
{
	if (column->unit == UNIT_CHANGE && fabs(row->change) >= NOTABLE_CHANGE)
		return row->change > 0 ? STYLE_HOT : STYLE_FALLEN;
	if (column->unit == UNIT_SHARE)
		return scene_share_style(scene, column->amount(row));
	if (column->unit == UNIT_NAME && (column->key == SORT_DSO || column->key == SORT_SYMBOL))
		return scene_code_style(row->kind);
	return STYLE_PLAIN;
}

static void draw_row(const struct scene *scene, struct grid *grid, int y, const int *widths,
		     const struct row *row)
{
	const struct columns *columns = &scene->functions.columns;
	char figure[FIGURE_SIZE];

	for (int i = 0, x = 0; i < (int)columns->count; x += widths[i++] + GAP)
		put_cell(grid, x, y, widths[i], &columns->at[i],
			 style_of(scene, &columns->at[i], row),
			 columns_cell(columns, i, &scene->table->totals, row, figure));
}

static void explain_emptiness(const struct scene *scene, struct area area)
{
	g_autofree char *no_match = g_strdup_printf(
		"Nothing matches \"%s\". Esc clears the filter.", scene->search->str);

	scene_explain(scene, area, scene->search->len ? no_match : "The filters hide every row.");
}

static void functions_draw(struct scene *scene, struct area area)
{
	struct functions *functions = &scene->functions;
	struct cursor *cursor = &functions->cursor;
	int count = functions->rows->len, widths[COLUMNS_MAX] = {};
	bool titled = area.height > 1;
	int y = area.top, end;

	cursor_fit(cursor, area.height - titled, count);
	end = MIN(cursor->top + area.height - titled, count);
	measure_columns(scene, area.grid, cursor->top, end);
	fit_columns(functions, area.grid->width, widths);

	if (titled)
		draw_titles(functions, area.grid, y++, widths);
	for (int i = cursor->top; i < end; i++, y++) {
		draw_row(scene, area.grid, y, widths, functions->rows->pdata[i]);
		if (i == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
	if (!count)
		explain_emptiness(scene, area);
}

static void functions_move(struct scene *scene, enum motion motion)
{
	struct functions *functions = &scene->functions;

	cursor_move(&functions->cursor, motion, functions->rows->len);
	functions->following = motion != MOTION_FIRST;
	follow_cursor(functions);
}

static void functions_open(struct scene *scene)
{
	struct functions *functions = &scene->functions;

	functions->following = true;
	follow_cursor(functions);
	if (functions->following)
		calls_show(scene, &functions->followed);
}

static void functions_back(struct scene *scene)
{
	if (!scene->search->len)
		zoom_out(scene);
	g_string_truncate(scene->search, 0);
	functions_arrange(scene);
}

const struct view functions_view = {
	.title = "Functions",
	.draw = functions_draw,
	.move = functions_move,
	.open = functions_open,
	.back = functions_back,
};
