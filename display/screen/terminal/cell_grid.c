#include "display/screen/terminal/cell_grid.h"

#include "display/text/escape.h"

static const struct cell blank = { .text = L" " };

struct grid *grid_new(int width, int height)
{
	struct grid *grid = g_new(struct grid, 1);

	grid->width = width;
	grid->height = height;
	grid->cells = g_new(struct cell, width * height);
	grid->escaped = g_string_new(NULL);
	grid_clear(grid);
	return grid;
}

void grid_free(struct grid *grid)
{
	g_string_free(grid->escaped, TRUE);
	g_free(grid->cells);
	g_free(grid);
}

void grid_clear(struct grid *grid)
{
	for (int i = 0; i < grid->width * grid->height; i++)
		grid->cells[i] = blank;
}

struct cell *grid_row(const struct grid *grid, int y)
{
	return &grid->cells[y * grid->width];
}

/* Of a character of escaped text, which has no control characters. */
static int width_of(wchar_t character)
{
	return character < 0x80 ? 1 : wcwidth(character);
}

int grid_measure(struct grid *grid, const char *text)
{
	int width = 0;

	escape_screen(g_string_truncate(grid->escaped, 0), text);
	for (const char *at = grid->escaped->str; *at; at = g_utf8_next_char(at))
		width += width_of(g_utf8_get_char(at));
	return width;
}

static void add_mark(struct cell *cell, wchar_t mark)
{
	size_t length = wcslen(cell->text);

	if (length <= CELL_MARKS)
		cell->text[length] = mark;
}

/* Half of a wide character would shift the rest of its line. */
static void part_before(const struct grid *grid, struct cell *row, int x)
{
	if (x > 0 && x < grid->width && !row[x].text[0]) {
		row[x - 1] = (struct cell){ .text = L" ", .style = row[x].style };
		row[x] = row[x - 1];
	}
}

/* Takes safe text, and stops at the first character that would pass `end`. */
static int copy(const struct grid *grid, struct cell *row, int x, int end, enum style style,
		const char *text)
{
	struct cell *base = NULL;

	for (; *text; text = g_utf8_next_char(text)) {
		wchar_t character = g_utf8_get_char(text);
		int width = width_of(character);

		if (x + width > end)
			break;
		if (width) {
			part_before(grid, row, x);
			part_before(grid, row, x + width);
			base = &row[x];
			row[x++] = (struct cell){ .text = { character }, .style = style };
		} else if (base) {
			add_mark(base, character);
		}
		if (width > 1)
			row[x++] = (struct cell){ .style = style };
	}
	return x;
}

int grid_put(struct grid *grid, int x, int y, int room, enum style style, const char *text)
{
	struct cell *row;
	int end;

	room = MIN(room, grid->width - x);
	if (x < 0 || room <= 0 || y < 0 || y >= grid->height)
		return x;

	row = grid_row(grid, y);
	end = x + room;
	if (grid_measure(grid, text) <= room)
		return copy(grid, row, x, end, style, grid->escaped->str);
	x = copy(grid, row, x, end - 1, style, grid->escaped->str);
	return copy(grid, row, x, end, style, grid_glyph("…", "~"));
}

void grid_put_right(struct grid *grid, int end, int y, enum style style, const char *text)
{
	int width = grid_measure(grid, text);

	if (end <= grid->width)
		grid_put(grid, end - width, y, width, style, text);
}

void grid_paint(struct grid *grid, int y, enum style style)
{
	if (y < 0 || y >= grid->height)
		return;
	for (int x = 0; x < grid->width; x++)
		grid_row(grid, y)[x].style = style;
}

const char *grid_glyph(const char *fancy, const char *plain)
{
	return wcwidth(g_utf8_get_char(fancy)) > 0 ? fancy : plain;
}
