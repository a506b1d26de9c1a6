/* Zooming narrows every view to a task or an object, step by step. Display thread. */
#pragma once

#include "display/screen/scene.h"

enum zoom_kind {
	ZOOM_TASK, /* the row's thread, process or command, whichever it names */
	ZOOM_OBJECT,
	ZOOM_KERNEL,
};

void zoom_in(struct scene *scene, int kind);

/* Undoes the last step. False if there was none. */
bool zoom_out(struct scene *scene);

/* Such as "redis-server › libc.so.6"; empty without a zoom. The caller frees it. */
char *zoom_describe(const struct scene *scene);
