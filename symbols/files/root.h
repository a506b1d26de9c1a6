/*
 * Opens files that other users control. A path resolves inside a given root directory, whatever
 * its symlinks say, and only a regular file is ever opened. Loader threads.
 */
#pragma once

#include <sys/types.h>

/* Each returns a descriptor, or -1 with errno set. */
int root_of_task(pid_t tid);
int root_of_path(const char *directory);
int root_open(int root, const char *path);

/* For the links in /proc that lead straight to a file, and for paths that the user gave. */
int root_open_direct(const char *path);
