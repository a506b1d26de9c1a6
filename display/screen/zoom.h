/* Zooming narrows every view to a task or an object, step by step. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

enum zoom_kind {
	ZOOM_TASK, /* the selected thread, process, command or cgroup, whichever is named */
	ZOOM_OBJECT,
	ZOOM_KERNEL,
};

/* As in perf top, the same key again undoes it. */
void zoom_toggle(struct ui_state *ui, int kind);

/* Into the narrowest task that the row names. False if it names none. */
bool zoom_into_task(struct ui_state *ui, const struct row *row);

/* Undoes the last step. False if there was none. */
bool zoom_out(struct ui_state *ui);

/* Zooms into the same tasks as `from`, and not into its object. */
void zoom_copy_tasks(struct ui_state *ui, const struct ui_state *from);

/* Such as "redis-server › libc.so.6"; empty without a zoom. The caller frees it. */
char *zoom_describe(const struct ui_state *ui);
