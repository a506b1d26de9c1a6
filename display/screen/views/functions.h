/*
 * The functions view is the table, flat or nested, filtered and sorted as the user likes. Once the
 * user has moved the cursor, it keeps to its row while the rows change places. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

enum fold {
	FOLD_TOGGLE,
	FOLD_OPEN,
	FOLD_CLOSE,
	FOLD_OPEN_ALL,
	FOLD_CLOSE_ALL,
};

struct functions *functions_new(void);
void functions_free(struct functions *view);

/* These are bound to keys. */
void functions_shift_sort(struct ui_state *ui, int step);
void functions_toggle_nesting(struct ui_state *ui, int unused);
void functions_fold(struct ui_state *ui, int fold);
