/*
 * A baseline is a window that the user has marked. The table then shows how each row has changed
 * since: in CPU use, which does not depend on what else runs, or where that is unknown, in share.
 * Display thread.
 */
#pragma once

#include "display/screen/scene.h"

/* Marks the window and goes live, or drops the mark. */
void baseline_toggle(struct scene *scene, int unused);

/* Gives the table's rows their change, and adds those that only the baseline has. */
void baseline_compare(struct scene *scene, struct history *history);
