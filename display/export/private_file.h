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
