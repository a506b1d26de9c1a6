/*
 * A grid holds the contents of the screen as cells. Views draw on it and the terminal copies it, so
 * a test can read all that a user would see. It escapes all text and clips what falls outside, so
 * callers need do neither. One thread at a time.
 */
#pragma once

#include <glib.h>
#include <wchar.h>

/* Each kind of frame has this many styles in a row, so that neighbours can differ. */
#define FLAME_SHADES 4

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_TITLE,
	STYLE_SORTED,
	STYLE_SELECTED,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_KERNEL,
	STYLE_WARNING,
	STYLE_WINDOW,
	STYLE_FALLEN,
	STYLE_JUMP,
	STYLE_ADDRESS,
	STYLE_FLAME_USER,
	STYLE_FLAME_KERNEL = STYLE_FLAME_USER + FLAME_SHADES,
	STYLE_FLAME_JIT = STYLE_FLAME_KERNEL + FLAME_SHADES,
	STYLE_FLAME_INLINED = STYLE_FLAME_JIT + FLAME_SHADES,
	STYLE_FLAME_NEUTRAL = STYLE_FLAME_INLINED + FLAME_SHADES,
	STYLE_FLAME_RISEN,
	STYLE_FLAME_RISEN_MUCH,
	STYLE_FLAME_FALLEN,
	STYLE_FLAME_FALLEN_MUCH,
	STYLE_FLAME_MATCH,
	STYLE_FLAME_CHOSEN,
	STYLE_COUNT,
};

#define CELL_MARKS 2

struct cell {
	/* A character, its combining marks and a 0. Empty in the right half of a wide character. */
	wchar_t text[CELL_MARKS + 2];
	enum style style;
};

struct grid {
	int width;
	int height;
	struct cell *cells;
	GString *escaped;
};

struct grid *grid_new(int width, int height);
void grid_free(struct grid *grid);

void grid_clear(struct grid *grid);
struct cell *grid_row(const struct grid *grid, int y);

/* The columns that the text needs. */
int grid_measure(struct grid *grid, const char *text);

/* Uses at most `room` columns, marks a cut with an ellipsis, and returns the column after. */
int grid_put(struct grid *grid, int x, int y, int room, enum style style, const char *text);

/* Ends the text before column `end`. It is shown whole or not at all, as a number must be. */
void grid_put_right(struct grid *grid, int end, int y, enum style style, const char *text);

/* Sets the style of a whole line. */
void grid_paint(struct grid *grid, int y, enum style style);

/* `fancy` if the locale can show its first character, else `plain`. */
const char *grid_glyph(const char *fancy, const char *plain);
