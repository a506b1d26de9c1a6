/*
 * A page is text that covers the view and scrolls. No line of it is selected, so its cursor stands
 * on the first line in sight. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

struct page {
	struct area area;
	int skipped; /* lines above the area */
	int count;   /* so far, in sight or not */
};

/* Calls `lay_out` twice: to count the lines, then to draw them. Returns how many there are. */
int page_draw(struct scene *scene, struct area area,
	      void (*lay_out)(const struct scene *scene, struct page *page));

/* Wraps the text. */
void page_add(struct page *page, int x, enum style style, const char *text);

/* The label stands on the first line of the text, and ends before column `x`. */
void page_add_labelled(struct page *page, const char *label, int x, const char *text);

void page_move(struct scene *scene, enum motion motion);
