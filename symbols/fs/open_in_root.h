/*
 * Opens files that other users control. A path resolves inside a given root directory, whatever its
 * symlinks say, and only a regular file is ever opened. Worker threads.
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

/* Whether the root's file system answers statfs() within two seconds. */
bool root_is_responsive(int root);

/* Opens only what the task's owner may read; if the task is gone, only what anyone may. */
int root_open_as(int root, const char *path, pid_t tid);

/* Like root_open_as() if the path has a symbolic or hard link, and otherwise like root_open(). */
int root_open_for(int root, const char *path, pid_t tid);

/* For the links in /proc that lead straight to a file, and for paths that the user gave. */
int root_open_direct(const char *path);

/* Strips the root's own path from `path`, if that was given from outside, as /proc does. */
const char *root_inner_path(int root, const char *path);
