/*
 * The window is the stretch of the history that every view shows. Live, it ends at the latest
 * refresh; any move freezes it, while sampling goes on. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

/* Sets the query's range. Call it after any change to the timeline. */
void window_place(struct scene *scene);

/* A view of stacks shows only that part of the window in which they were taken. */
struct query window_with_stacks(const struct scene *scene, struct query query);
bool window_has_stacks(const struct scene *scene, const struct query *query);

void window_freeze_at(struct scene *scene, uint64_t end);
void window_cover(struct scene *scene, uint64_t from, uint64_t to);

/* These are bound to keys. */
void window_move(struct scene *scene, int seconds);
void window_resize(struct scene *scene, int step);
void window_shrink_to_refresh(struct scene *scene, int unused);
void window_find_busiest(struct scene *scene, int unused);
void window_go_live(struct scene *scene, int unused);
void window_toggle_freeze(struct scene *scene, int unused);
