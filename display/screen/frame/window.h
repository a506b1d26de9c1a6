/*
 * The window is the stretch of the history that every view shows. Live, it ends at the latest
 * refresh; any move freezes it, while sampling goes on. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

/* Sets the query's range. Call it after any change to the timeline. */
void window_place(struct scene *scene);

/* These are bound to keys. */
void window_move(struct scene *scene, int seconds);
void window_resize(struct scene *scene, int step);
void window_shrink_to_refresh(struct scene *scene, int unused);
void window_find_busiest(struct scene *scene, int unused);
void window_go_live(struct scene *scene, int unused);

/* The whole history on one line, with the window marked. */
void window_draw_timeline(const struct scene *scene, struct grid *grid, int y);
