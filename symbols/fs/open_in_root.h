/*
 * Opens files that other users control. A path resolves inside a given root directory, whatever
 * its symlinks say, and only a regular file is ever opened. Loader threads.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Each returns a descriptor, or -1 with errno set: ETIMEDOUT if the file system hangs. */
int root_of_task(pid_t tid);
int root_of_path(const char *directory);
int root_open(int root, const char *path);

/* A directory in the mount namespace behind the descriptor. It takes CAP_SYS_ADMIN. */
int root_of_namespace(int namespace, const char *directory);

/* Whether its file system shows life within two seconds. */
bool root_is_responsive(int root);

/* Opens only what the task's owner may read; if the task is gone, anyone. */
int root_open_as(int root, const char *path, pid_t tid);

/* As root_open_as() by way of a symbolic or hard link, and otherwise as root_open(). */
int root_open_for(int root, const char *path, pid_t tid);

/* For the links in /proc that lead straight to a file, and for paths that the user gave. */
int root_open_direct(const char *path);

/* The end of `path` that lies inside the root, if it was given from outside, as /proc does. */
const char *root_inner_path(int root, const char *path);
