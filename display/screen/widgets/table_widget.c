#include "display/screen/widgets/table_widget.h"

#include <string.h>

#include "display/screen/widgets/shorten_name.h"
#include "live/events/decoder_ops.h"

#define GAP 2
#define NAME_WIDTH_MIN 4

/* The extras go if the names would have less than this, or lose over a quarter. */
#define NAMES_ROOM_MIN 36
#define NAMES_ROOM_AMPLE 72

void table_widget_add_column(struct table_widget *widget, const char *title, enum cell_kind kind,
			     int width)
{
	g_return_if_fail(widget->count < TABLE_WIDGET_COLUMNS_MAX);
	widget->columns[widget->count++] = (struct table_column){
		.title = title, .kind = kind, .wanted = MAX(width, (int)strlen(title))
	};
}

static bool is_name(const struct table_column *column)
{
	return column->kind == CELL_NAME || column->kind == CELL_SYMBOL;
}

static void measure(struct table_widget *widget, const struct ui_state *ui, struct grid *grid,
		    int line, table_widget_filler *fill)
{
	for (int i = 0; i < widget->count; i++) {
		struct table_cell cell = { .text = "" };
		int needed;

		fill(ui, line, i, &cell);
		needed = cell.indent + (cell.mark ? GAP : 0) + grid_measure(grid, cell.text);
		widget->columns[i].wanted =
			MAX(widget->columns[i].wanted, MIN(needed, grid->width));
		widget->columns[i].telling |=
			*cell.text && strcmp(cell.text, "-") && strcmp(cell.text, NAME_NO_VALUE);
	}
}

/* The name that can best spare a column, or NULL. */
static struct table_column *find_roomiest(struct table_widget *widget)
{
	struct table_column *roomiest = NULL;
	int most = 0;

	for (struct table_column *at = widget->columns; at < widget->columns + widget->count;
	     at++) {
		int room = at->width * (at->kind == CELL_SYMBOL ? 1 : 2);

		if (is_name(at) && at->width > NAME_WIDTH_MIN && room > most) {
			roomiest = at;
			most = room;
		}
	}
	return roomiest;
}

/* Leaves out the columns that can be spared, the last first. Returns what is left of `excess`. */
static int drop_spare_columns(struct table_widget *widget, int excess, bool telling)
{
	for (int i = widget->count; i--;) {
		struct table_column *column = &widget->columns[i];
		bool dashes = !column->telling &&
			      (column->kind == CELL_FIGURE || column->kind == CELL_NAME);

		if (column->telling != telling || i == widget->sorted_by)
			continue;
		if (excess > 0 ? column->optional || dashes : column->optional && !telling) {
			excess -= GAP + column->width;
			column->width = 0;
		}
	}
	return excess;
}

static void fit(struct table_widget *widget, int room)
{
	struct table_column *end = widget->columns + widget->count, *column;
	int excess = -GAP - room, names = 0, x = 0;

	for (column = widget->columns; column < end; column++) {
		column->width = MIN(column->wanted, column->ample ?: INT_MAX);
		excess += GAP + column->width;
		names += is_name(column) ? column->width : 0;
	}
	excess = drop_spare_columns(widget, excess, false);
	excess = drop_spare_columns(widget, excess, true);
	for (column = widget->columns; column < end; column++) {
		if (column->kind == CELL_EXTRA && column->width && excess > 0 &&
		    names - excess < (4 * excess > names ? NAMES_ROOM_AMPLE : NAMES_ROOM_MIN)) {
			excess -= GAP + column->width;
			column->width = 0;
		}
	}
	for (; excess > 0 && (column = find_roomiest(widget)); excess--)
		column->width--;
	for (column = widget->columns; column < end; column++) {
		for (; excess < 0 && column->width && column->width < column->wanted; excess++)
			column->width++;
		column->x = x;
		x += column->width ? column->width + GAP : 0;
	}
}

static int put_verbatim(struct grid *grid, int x, int y, int room, const struct table_cell *cell)
{
	bool cut = cell->head && grid_measure(grid, cell->text) > room;

	for (const char *gap = cell->text + cell->head; cut && (gap = strchr(gap, ' ')); gap++) {
		g_autofree char *text = g_strdup_printf("%.*s%s%s", cell->head, cell->text,
							grid_glyph("…", "~"), gap + 1);

		if (grid_measure(grid, text) <= room)
			return grid_put(grid, x, y, room, cell->style, text);
	}
	return grid_put(grid, x, y, room, cell->style, cell->text);
}

/* Returns the column after the text. */
static int put_cell(struct grid *grid, int y, const struct table_column *column,
		    const struct table_cell *cell)
{
	int x = column->x + cell->indent, end = column->x + column->width;

	if (!column->width)
		return end;
	if (column->kind == CELL_FIGURE || column->kind == CELL_NUMBER) {
		grid_put_right(grid, end, y, cell->style, cell->text);
		return end;
	}
	if (cell->mark) {
		grid_put(grid, x, y, end - x, STYLE_FAINT, cell->mark);
		x += GAP;
	}
	if (cell->verbatim)
		return put_verbatim(grid, x, y, MIN(end, grid->width) - x, cell);
	return name_put_shortened(grid, x, y, end - x, cell->style, cell->text);
}

static void draw_titles(const struct table_widget *widget, struct grid *grid, int y)
{
	grid_paint(grid, y, STYLE_TITLE);
	for (int i = 0; i < widget->count; i++) {
		const struct table_column *column = &widget->columns[i];
		const struct table_cell cell = { column->title, .style = i == widget->sorted_by
										 ? STYLE_SORTED
										 : STYLE_TITLE };
		int end = put_cell(grid, y, column, &cell);

		if (i == widget->sorted_by)
			grid_put(grid, end, y, 1, STYLE_SORTED,
				 column->kind == CELL_FIGURE ? grid_glyph("▾", "v")
							     : grid_glyph("▴", "^"));
	}
}

void table_widget_draw(struct table_widget *widget, const struct ui_state *ui, struct area area,
		       int count, table_widget_filler *fill)
{
	struct list_cursor *cursor = &widget->cursor;
	bool titled = area.height > 1;
	int end;

	list_cursor_fit(cursor, area.height - titled, count);
	cursor->y = area.top + titled;
	widget->title_y = titled ? area.top : -1;
	end = MIN(cursor->top + area.height - titled, count);
	for (int line = cursor->top; line < end; line++)
		measure(widget, ui, area.grid, line, fill);
	fit(widget, area.grid->width);

	if (titled)
		draw_titles(widget, area.grid, area.top);
	for (int line = cursor->top, y = cursor->y; line < end; line++, y++) {
		for (int i = 0; i < widget->count; i++) {
			struct table_cell cell = { .text = "" };

			fill(ui, line, i, &cell);
			put_cell(area.grid, y, &widget->columns[i], &cell);
		}
		if (line == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

static bool can_sort(const struct table_column *column)
{
	return column->kind != CELL_EXTRA && (column->width || !column->optional);
}

void table_widget_shift_sort(struct table_widget *widget, int step)
{
	do
		widget->sorted_by = (widget->sorted_by + widget->count + step) % widget->count;
	while (!can_sort(&widget->columns[widget->sorted_by]));
}

bool table_widget_point_at_title(struct table_widget *widget, int x, int y)
{
	for (int i = 0; y == widget->title_y && i < widget->count; i++) {
		const struct table_column *column = &widget->columns[i];

		if (can_sort(column) && column->width && x >= column->x &&
		    x <= column->x + column->width) {
			widget->sorted_by = i;
			return true;
		}
	}
	return false;
}
