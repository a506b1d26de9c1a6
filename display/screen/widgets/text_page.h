/*
 * A text page is an overlay of wrapped text that scrolls. The state of such a view is a struct
 * text_scroll, or begins with one. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

struct text_scroll {
	struct list_cursor cursor; /* on the first visible line */
	int positions;
};

struct text_page {
	struct area area;
	int columns; /* of text, side by side; the lines fill one after the other */
	int skipped; /* lines above the area */
	int count;   /* so far, in sight or not */
};

/* Calls `lay_out` twice: to count the lines, then to draw them. Returns how many there are. */
int text_page_draw(struct ui_state *ui, struct area area,
		   void (*lay_out)(const struct ui_state *ui, struct text_page *page));

int text_page_draw_columns(struct ui_state *ui, struct area area, int columns,
			   void (*lay_out)(const struct ui_state *ui, struct text_page *page));

/* Wraps the text. */
void text_page_add(struct text_page *page, int x, enum style style, const char *text);

/* The label stands on the first line of the text, and ends before column `x`. */
void text_page_add_labelled(struct text_page *page, const char *label, int x, const char *text);

void text_page_move(struct ui_state *ui, enum motion motion);
