/*
 * Arrows lead from a jump to its target, in lanes beside the instructions. Short jumps always have
 * one. The outermost lane is kept for the jump at the cursor. Display thread.
 */
#pragma once

#include "display/screen/terminal/cell_grid.h"
#include "display/text/annotate_listing.h"

#define ARROWS_LANES_MAX 8

/* Between two lines of a listing. */
struct arrow {
	int from;
	int to;
	int lane; /* 0 is next to the instructions */
};

/* The line that the jump on a line leads to, or -1. */
int arrows_target(const GArray *lines, int from);

/* An array of struct arrow, for the short jumps that fit in one lane fewer than `lanes`. */
GArray *arrows_lay(const GArray *lines, int lanes);

/* The columns that arrows_draw() takes. */
int arrows_width(int lanes);

/* The lines from `top` on stand at (x, y) and below. */
struct arrow_frame {
	struct grid *grid;
	int x;
	int y;
	int top;
	int height;
	int lanes;
};

/* The arrows that begin or end at the line `chosen` stand out. */
void arrows_draw(const struct arrow_frame *frame, const GArray *arrows, const GArray *lines,
		 int chosen);
