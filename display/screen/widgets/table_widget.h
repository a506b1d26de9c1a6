/*
 * Draws a list in titled columns. Widths only grow, so that the table holds still. On a narrow
 * screen columns of dashes go first, and then names are shortened, never figures. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

#define TABLE_WIDGET_COLUMNS_MAX 40

enum cell_kind {
	CELL_FIGURE, /* at the right; the largest sorts first */
	CELL_NUMBER, /* at the right; an id */
	CELL_NAME,
	CELL_SYMBOL, /* may be twice as wide as other names */
	CELL_EXTRA,  /* left out on a narrow screen */
};

struct table_column {
	const char *title;
	enum cell_kind kind;
	bool optional; /* shown only with something to tell, and in room that no name needs */
	bool telling;  /* a cell so far was not empty, a dash or "[none]" */
	int wanted;    /* the width of its widest cell so far */
	int ample;     /* unless 0, it is wider only in room that no other column needs */
	int x, width;
};

struct table_widget {
	struct table_column columns[TABLE_WIDGET_COLUMNS_MAX];
	int count;
	int sorted_by;
	struct list_cursor cursor;
	int title_y;
};

struct table_cell {
	const char *text; /* "" unless set */
	enum style style;
	char figure[FIGURE_SIZE]; /* for `text` to point to */
	const char *mark;	  /* stands before the text, or NULL */
	int indent;
	bool verbatim; /* it is no name, so it is cut at its end */
	int head;      /* or else, unless 0, it loses the words that follow this many bytes */
};

typedef void table_widget_filler(const struct ui_state *ui, int line, int column,
				 struct table_cell *cell);

void table_widget_add_column(struct table_widget *widget, const char *title, enum cell_kind kind,
			     int width);
void table_widget_draw(struct table_widget *widget, const struct ui_state *ui, struct area area,
		       int count, table_widget_filler *fill);

/* Both pass over columns that cannot sort. The second is false unless the cell is in a title. */
void table_widget_shift_sort(struct table_widget *widget, int step);
bool table_widget_point_at_title(struct table_widget *widget, int x, int y);
