/*
 * The cgroups of the hierarchy that perf_event goes by. A path is as /proc tells it: from the
 * hierarchy's mount, and "/" for the top. Any thread that may wait for a file.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

/* Where the hierarchy is mounted, or NULL. */
char *cgroup_find_mount(const struct kernel *kernel);

/* For these two, `name` is as -G takes it: a folder under the mount, or a path. */
char *cgroup_path_of_name(const struct kernel *kernel, const char *name);
/* Returns a descriptor, or -1. */
int cgroup_open(const struct kernel *kernel, const char *name, GError **error);

/* NULL if the thread has gone. */
char *cgroup_path_of_thread(const struct kernel *kernel, pid_t pid, pid_t tid);

/* Whether `path` is `top` or lies below it. */
bool cgroup_is_within(const char *path, const char *top);
