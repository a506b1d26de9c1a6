#include "display/screen/terminal/busy_sign.h"

#include "config/base/progress.h"
#include "display/text/progress_text.h"

/* Hints are two spaces apart. No part of one is left, nor of a wide character. */
static void clear_from(struct grid *grid, int x, int y)
{
	struct cell *row = grid_row(grid, y);

	while (x > 0 && (row[x - 1].text[0] != L' ' || (x > 1 && row[x - 2].text[0] != L' ')))
		x--;
	for (; x < grid->width; x++)
		row[x] = (struct cell){ .text = L" " };
}

bool busy_sign_draw(struct grid *grid, unsigned int keys, int64_t waited)
{
	const bool late = waited >= BUSY_SIGN_AFTER_MS;
	g_autoptr(GString) text = g_string_new(" ");
	int x;

	if (late && keys > 1)
		g_string_append_printf(text, "working on %u keys  ", keys);
	else if (late)
		g_string_append(text, "working  ");
	if (progress_text_append(text, grid->width - (int)text->len - 1))
		g_string_append_c(text, ' ');
	else if (late)
		g_string_truncate(text, text->len - 1);
	else
		return false;

	for (int y = 0; waited >= PROGRESS_AFTER_MS && y < grid->height; y++)
		grid_paint(grid, y, STYLE_FAINT);
	x = MAX(grid->width - grid_measure(grid, text->str), 0);
	if (grid->height) {
		clear_from(grid, x, grid->height - 1);
		grid_put(grid, x, grid->height - 1, grid->width, STYLE_SELECTED, text->str);
	}
	return true;
}
