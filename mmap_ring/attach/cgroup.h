/* Finds a cgroup in the hierarchy that perf_event goes by. Main thread. */
#pragma once

#include "mmap_ring/system/kernel.h"

/* Where the hierarchy is mounted, or NULL. */
char *cgroup_find_mount(const struct kernel *kernel);

/* `name` is a full path, or one from the hierarchy's mount. Returns a descriptor, or -1. */
int cgroup_open(const struct kernel *kernel, const char *name, GError **error);
