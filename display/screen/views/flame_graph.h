/*
 * The flame graph, with its root at the top. Frames stand in the order of their names, so they keep
 * their places from one refresh to the next. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

struct flame *flame_new(void);
void flame_free(struct flame *flame);

/* To the next frame to the left (-1) or right (1) in the same line. */
void flame_move_sideways(struct ui_state *ui, int step);
