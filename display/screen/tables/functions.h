/*
 * The functions view is the table, filtered and sorted as the user likes. Once the user has moved
 * the cursor, it keeps to its row while the rows change places. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

void functions_init(struct scene *scene);
void functions_release(struct scene *scene);

/* Call it when a baseline comes or goes. */
void functions_choose_columns(struct scene *scene);

/* Call it after any change to the table or the search. */
void functions_arrange(struct scene *scene);

/* The row under the cursor, or NULL. */
const struct row *functions_selected(const struct scene *scene);

void functions_shift_sort(struct scene *scene, int step);
