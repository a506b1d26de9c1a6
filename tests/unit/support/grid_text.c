#include "tests/unit/support/grid_text.h"

char *grid_text(const struct grid *grid)
{
	GString *picture = g_string_new(NULL);

	for (int y = 0; y < grid->height; y++) {
		for (int x = 0; x < grid->width; x++) {
			for (const wchar_t *at = grid_row(grid, y)[x].text; *at; at++)
				g_string_append_unichar(picture, *at);
		}
		while (picture->len && picture->str[picture->len - 1] == ' ')
			g_string_truncate(picture, picture->len - 1);
		g_string_append_c(picture, '\n');
	}
	return g_string_free(picture, FALSE);
}
