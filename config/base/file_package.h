/* Asks the host's package manager which package has a file. It blocks, so it is for workers. */
#pragma once

#include <stdint.h>

struct file_package {
	char *name;
	char *debug_name; /* the usual name of the package with its debug symbols */
};

/*
 * NULL unless the host has this very file at `path`: a container's file of the same path may come
 * from another package, or from none.
 */
struct file_package *file_package_find(const char *path, uint64_t device, uint64_t inode);
void file_package_free(struct file_package *package); /* takes NULL */
