/*
 * Cgroups and their hierarchies. Where no controller is named, the hierarchy is the one that
 * perf_event goes by. A path is as /proc tells it, with "/" for the top. Any thread that may wait
 * for a file.
 */
#pragma once

#include "mmap_ring/sys/kernel_ops.h"

struct cgroup_hierarchy {
	char *mount; /* NULL if it is not mounted */
	char *top;   /* the path of the cgroup that is mounted there */
	bool version_1;
};

/* The one that has the controller; for NULL, the unified one. */
struct cgroup_hierarchy cgroup_hierarchy_find(const struct kernel *kernel, const char *controller);
void cgroup_hierarchy_clear(struct cgroup_hierarchy *hierarchy);

/* The folder of a cgroup, to be freed; NULL if the mount does not show it. */
char *cgroup_folder(const struct cgroup_hierarchy *hierarchy, const char *path);

/* Where the hierarchies of version 1 are mounted, up to a NULL. */
char **cgroup_list_version_1(const struct kernel *kernel);

/* Where the hierarchy is mounted, or NULL. */
char *cgroup_find_mount(const struct kernel *kernel);

/* For these two, `name` is as -G takes it: a folder under the mount, or a path. */
char *cgroup_path_of_name(const struct kernel *kernel, const char *name);
/* Returns a descriptor, or -1. */
int cgroup_open(const struct kernel *kernel, const char *name, GError **error);

/* NULL if the thread has gone. */
char *cgroup_path_of_thread(const struct kernel *kernel, pid_t pid, pid_t tid);

/* The path by a controller in the text of /proc/PID/cgroup, to be freed; or NULL. */
char *cgroup_path_by(const char *text, const char *controller);

/* Cuts off the last part. False for the top. */
bool cgroup_path_to_parent(char *path);

/* Whether `path` is `top` or lies below it. */
bool cgroup_is_within(const char *path, const char *top);
