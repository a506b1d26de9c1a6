/*
 * Every file that ktop makes is for its owner alone: profiles tell what other users run, and where
 * the kernel's code lies. Any thread.
 */
#pragma once

#include <stddef.h>

#define PRIVATE_FILE_MODE 0600

/* Follows no link, and gives EEXIST if the name is taken. Returns a descriptor, or -1 and errno. */
int private_file_create(int folder, const char *name);

/* Returns 0 once all the bytes are on the disk, else an errno. */
int private_file_fill(int fd, const void *bytes, size_t length);

/* A private file that is being written. If the run is abandoned meanwhile, it is removed. */
struct partial_file {
	int folder;
	const char *name;
};

/* As private_file_create(). After success, `file` must last until one of the next two. */
int partial_file_create(struct partial_file *file);

/* For a file that is whole, or has been renamed. */
void partial_file_keep(struct partial_file *file);
void partial_file_remove(struct partial_file *file);
