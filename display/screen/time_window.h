/*
 * The window is the time range of the history that every view shows. While live, it ends at the
 * latest refresh. Moving it freezes it, and sampling goes on. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

/* Sets the query's range. Call it after any change to the timeline. */
void window_place(struct ui_state *ui);

/* A view of stacks shows only that part of the window in which they were taken. */
struct query window_with_stacks(const struct ui_state *ui, struct query query);
bool window_has_stacks(const struct ui_state *ui, const struct query *query);

void window_freeze_at(struct ui_state *ui, uint64_t end);
void window_set_range(struct ui_state *ui, uint64_t from, uint64_t to);

/* These are bound to keys. */
void window_move(struct ui_state *ui, int seconds);
void window_resize(struct ui_state *ui, int step);
void window_shrink_to_refresh(struct ui_state *ui, int unused);
void window_find_busiest(struct ui_state *ui, int unused);
void window_go_live(struct ui_state *ui, int unused);
void window_toggle_freeze(struct ui_state *ui, int unused);
