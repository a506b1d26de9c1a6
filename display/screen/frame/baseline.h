/*
 * A baseline is an earlier window that the present one is compared with, row by row. Its table
 * outlives its place in the history for as long as the question stays the same. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

void baseline_toggle(struct scene *scene, int unused);
void baseline_drop(struct scene *scene);

/* Sets the change of each row in the scene's table, and adds the rows that have vanished. */
void baseline_compare(struct scene *scene, struct history *history);

/* The scene's question, asked of the baseline's range. */
struct query baseline_query(const struct scene *scene);
