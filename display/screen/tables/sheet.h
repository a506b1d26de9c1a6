/*
 * A sheet lays out a list in titled columns. Widths only grow, so that it holds still, and on a
 * narrow screen names give way, never figures. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

#define SHEET_COLUMNS_MAX 32

enum sheet_kind {
	SHEET_FIGURE, /* at the right; the largest sorts first */
	SHEET_NUMBER, /* at the right; an id */
	SHEET_NAME,
	SHEET_SYMBOL, /* may be twice as wide as other names */
	SHEET_EXTRA,  /* left out on a narrow screen */
};

struct sheet_column {
	const char *title;
	enum sheet_kind kind;
	int wanted; /* the width of its widest cell so far */
	int x, width;
};

struct sheet {
	struct sheet_column columns[SHEET_COLUMNS_MAX];
	int count;
	int sorted_by;
	struct caret cursor;
	int title_y;
};

struct sheet_cell {
	const char *text; /* "" unless set */
	enum style style;
	char figure[FIGURE_SIZE]; /* for `text` to point to */
	const char *mark;	  /* stands before the text, or NULL */
	int indent;
};

typedef void sheet_filler(const struct scene *scene, int line, int column, struct sheet_cell *cell);

void sheet_add_column(struct sheet *sheet, const char *title, enum sheet_kind kind, int width);
void sheet_draw(struct sheet *sheet, const struct scene *scene, struct area area, int count,
		sheet_filler *fill);

/* Both pass over columns that cannot sort. The second is false unless the cell is in a title. */
void sheet_shift_sort(struct sheet *sheet, int step);
bool sheet_point_at_title(struct sheet *sheet, int x, int y);
