/* The callers and callees of one row, each with its share. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

struct calls *calls_new(void);
void calls_free(struct calls *calls);

/* Opens the view. The subject's keys may be others than the table's. */
void calls_show(struct ui_state *ui, const struct row *subject);
