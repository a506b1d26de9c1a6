/*
 * A baseline is an earlier window that the present one is compared with, row by row. Its table
 * outlives its place in the history for as long as the question stays the same. With
 * --baseline, it is that recording in place of a window. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

void baseline_toggle(struct scene *scene, int unused);
void baseline_drop(struct scene *scene);

/* Brings it up to the scene's question, or drops it and says why. */
void baseline_ask(struct scene *scene, struct history *history);

/* After that, if one is marked: sets the change of each row, and adds those that have vanished. */
void baseline_subtract(const struct scene *scene, struct table *table);

/* The recording has got new names. */
void baseline_outdate(struct scene *scene);

/* NULL without --baseline. */
const struct counterpart *baseline_counterpart(const struct scene *scene);

/* The recording's, or else `shown`. */
struct history *baseline_history(const struct scene *scene, struct history *shown);

enum measure baseline_measure(const struct scene *scene);
double baseline_change(const struct scene *scene, const struct totals *now, const struct row *row,
		       const struct totals *before, const struct row *row_before);

/* The scene's question, asked of the baseline's range. */
struct query baseline_query(const struct scene *scene);
