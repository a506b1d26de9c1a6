/* The time bar is the whole history on one line, with the window marked. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

/* The time that one column stands for. */
struct time_bar_range {
	uint64_t from;
	uint64_t to;
	uint64_t busiest; /* where its busiest slice ends */
};

/*
 * Makes the timeline follow the zoom, the filters and the search. Cheap if they are as they were.
 */
void time_bar_filter(const struct ui_state *ui);

/* It takes the first `width` columns. */
void time_bar_draw(const struct ui_state *ui, struct grid *grid, int y, int width);

/* The times of a bar that is `width` wide, in the first `room` columns of another line. */
void time_bar_draw_times(const struct ui_state *ui, struct grid *grid, int y, int width, int room);

/* The column of the history that is nearest to `x`. */
struct time_bar_range time_bar_find(const struct ui_state *ui, int x, int width);

/* One character, as high as `load` is of `peak`. */
const char *time_bar_glyph(double load, double peak);
