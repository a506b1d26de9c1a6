/* The processes view: who runs and who waits, by process, thread or cgroup. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

struct processes *processes_new(void);
void processes_free(struct processes *view);

/* These are bound to keys. */
void processes_next_level(struct ui_state *ui, int unused);
void processes_next_set(struct ui_state *ui, int unused);
void processes_shift_sort(struct ui_state *ui, int step);
