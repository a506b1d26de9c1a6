/*
 * A baseline is an earlier window that the present one is compared with, row by row. Its table
 * outlives its place in the history for as long as the question stays the same. With
 * --baseline, it is that recording in place of a window. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

void compare_mode_toggle(struct ui_state *ui, int unused);
void compare_mode_drop(struct ui_state *ui);

/* Brings it up to the scene's question, or drops it and says why. */
void compare_mode_update(struct ui_state *ui, struct history *history);

/* After that, if one is marked: sets the change of each row, and adds those that have vanished. */
void compare_mode_subtract(const struct ui_state *ui, struct table *table);

/* The recording has got new names. */
void compare_mode_invalidate(struct ui_state *ui);

/* NULL without --baseline. */
const struct baseline_event *compare_mode_baseline_event(const struct ui_state *ui);

/* The recording's, or else `shown`. */
struct history *compare_mode_history(const struct ui_state *ui, struct history *shown);

enum measure compare_mode_measure(const struct ui_state *ui);
double compare_mode_change(const struct ui_state *ui, const struct totals *now,
			   const struct row *row, const struct totals *before,
			   const struct row *row_before);

/* The scene's question, asked of the baseline's range. */
struct query compare_mode_query(const struct ui_state *ui);
