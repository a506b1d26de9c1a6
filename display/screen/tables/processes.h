/* The processes view: who runs and who waits, by process, thread or cgroup. Display thread. */
#pragma once

#include "display/screen/scene.h"

struct processes *processes_new(void);
void processes_free(struct processes *view);

/* These are bound to keys. */
void processes_next_level(struct scene *scene, int unused);
void processes_next_set(struct scene *scene, int unused);
void processes_shift_sort(struct scene *scene, int step);
