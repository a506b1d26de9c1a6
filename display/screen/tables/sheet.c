#include "display/screen/tables/sheet.h"

#include <string.h>

#include "display/screen/names.h"

#define GAP 2
#define NAME_WIDTH_MIN 4

/* The extras go if the names would have less than this, or lose over a quarter. */
#define NAMES_ROOM_MIN 36
#define NAMES_ROOM_AMPLE 72

void sheet_add_column(struct sheet *sheet, const char *title, enum sheet_kind kind, int width)
{
	g_return_if_fail(sheet->count < SHEET_COLUMNS_MAX);
	sheet->columns[sheet->count++] = (struct sheet_column){
		.title = title, .kind = kind, .wanted = MAX(width, (int)strlen(title))
	};
}

static bool is_name(const struct sheet_column *column)
{
	return column->kind == SHEET_NAME || column->kind == SHEET_SYMBOL;
}

static void measure(struct sheet *sheet, const struct scene *scene, struct grid *grid, int line,
		    sheet_filler *fill)
{
	for (int i = 0; i < sheet->count; i++) {
		struct sheet_cell cell = { .text = "" };
		int needed;

		fill(scene, line, i, &cell);
		needed = cell.indent + (cell.mark ? GAP : 0) + grid_measure(grid, cell.text);
		sheet->columns[i].wanted = MAX(sheet->columns[i].wanted, MIN(needed, grid->width));
	}
}

/* The name that can best spare a column, or NULL. */
static struct sheet_column *find_roomiest(struct sheet *sheet)
{
	struct sheet_column *roomiest = NULL;
	int most = 0;

	for (struct sheet_column *at = sheet->columns; at < sheet->columns + sheet->count; at++) {
		int room = at->width * (at->kind == SHEET_SYMBOL ? 1 : 2);

		if (is_name(at) && at->width > NAME_WIDTH_MIN && room > most) {
			roomiest = at;
			most = room;
		}
	}
	return roomiest;
}

static void fit(struct sheet *sheet, int room)
{
	struct sheet_column *end = sheet->columns + sheet->count, *column;
	int excess = -GAP - room, names = 0, x = 0;

	for (column = sheet->columns; column < end; column++) {
		column->width = column->wanted;
		excess += GAP + column->width;
		names += is_name(column) ? column->width : 0;
	}
	for (column = sheet->columns; column < end; column++) {
		if (column->kind == SHEET_EXTRA && excess > 0 &&
		    names - excess < (4 * excess > names ? NAMES_ROOM_AMPLE : NAMES_ROOM_MIN)) {
			excess -= GAP + column->width;
			column->width = 0;
		}
	}
	while (excess-- > 0 && (column = find_roomiest(sheet)))
		column->width--;
	for (column = sheet->columns; column < end; column++) {
		column->x = x;
		x += column->width ? column->width + GAP : 0;
	}
}

/* Returns the column after the text. */
static int put_cell(struct grid *grid, int y, const struct sheet_column *column,
		    const struct sheet_cell *cell)
{
	int x = column->x + cell->indent, end = column->x + column->width;

	if (column->kind == SHEET_FIGURE || column->kind == SHEET_NUMBER) {
		grid_put_right(grid, end, y, cell->style, cell->text);
		return end;
	}
	if (cell->mark) {
		grid_put(grid, x, y, end - x, STYLE_FAINT, cell->mark);
		x += GAP;
	}
	return names_put(grid, x, y, end - x, cell->style, cell->text);
}

static void draw_titles(const struct sheet *sheet, struct grid *grid, int y)
{
	grid_paint(grid, y, STYLE_TITLE);
	for (int i = 0; i < sheet->count; i++) {
		const struct sheet_column *column = &sheet->columns[i];
		const struct sheet_cell cell = { column->title, .style = i == sheet->sorted_by
										 ? STYLE_SORTED
										 : STYLE_TITLE };
		int end = put_cell(grid, y, column, &cell);

		if (i == sheet->sorted_by)
			grid_put(grid, end, y, 1, STYLE_SORTED,
				 column->kind == SHEET_FIGURE ? grid_glyph("▾", "v")
							      : grid_glyph("▴", "^"));
	}
}

void sheet_draw(struct sheet *sheet, const struct scene *scene, struct area area, int count,
		sheet_filler *fill)
{
	struct caret *cursor = &sheet->cursor;
	bool titled = area.height > 1;
	int end;

	caret_fit(cursor, area.height - titled, count);
	cursor->y = area.top + titled;
	sheet->title_y = titled ? area.top : -1;
	end = MIN(cursor->top + area.height - titled, count);
	for (int line = cursor->top; line < end; line++)
		measure(sheet, scene, area.grid, line, fill);
	fit(sheet, area.grid->width);

	if (titled)
		draw_titles(sheet, area.grid, area.top);
	for (int line = cursor->top, y = cursor->y; line < end; line++, y++) {
		for (int i = 0; i < sheet->count; i++) {
			struct sheet_cell cell = { .text = "" };

			fill(scene, line, i, &cell);
			put_cell(area.grid, y, &sheet->columns[i], &cell);
		}
		if (line == cursor->index)
			grid_paint(area.grid, y, STYLE_SELECTED);
	}
}

void sheet_shift_sort(struct sheet *sheet, int step)
{
	do
		sheet->sorted_by = (sheet->sorted_by + sheet->count + step) % sheet->count;
	while (sheet->columns[sheet->sorted_by].kind == SHEET_EXTRA);
}

bool sheet_point_at_title(struct sheet *sheet, int x, int y)
{
	for (int i = 0; y == sheet->title_y && i < sheet->count; i++) {
		const struct sheet_column *column = &sheet->columns[i];

		if (column->kind != SHEET_EXTRA && x >= column->x &&
		    x <= column->x + column->width) {
			sheet->sorted_by = i;
			return true;
		}
	}
	return false;
}
