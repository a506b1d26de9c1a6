/*
 * The palette says what each style looks like on this terminal: with 256 colours, with 8, or with
 * none. The terminal's background is unknown, so every look must suit a light and a dark one.
 * The terminal's thread.
 */
#pragma once

#include <curses.h>

#include "config/settings.h"
#include "display/screen/terminal/cell_grid.h"

struct palette {
	struct pen {
		attr_t attributes;
		short pair;
	} pens[STYLE_COUNT];
};

/* ncurses must have the terminal by now. */
void palette_init(struct palette *palette, const struct color_pair colors_set[COLOR_ROLE_COUNT]);
