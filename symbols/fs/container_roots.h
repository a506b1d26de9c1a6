/*
 * The root directories of containers and chroots. A short-lived process is gone before its records
 * are read, and its files can then be reached only through a root learnt from another process.
 *
 * An open directory would keep its mount busy. So a root is kept as a mount namespace and a path in
 * it, and a reaper thread releases it a few seconds after its last process has gone. Worker
 * threads. A NULL set has no roots.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct container_roots;

struct container_roots *container_roots_new(void);
void container_roots_free(struct container_roots *roots);

void container_roots_note(struct container_roots *roots, pid_t pid);

/* Notes the root of every process, unless that was done too recently. Returns whether it did. */
bool container_roots_scan(struct container_roots *roots);

/* Hands each root to `attempt`, which closes it, until that returns true. */
bool container_roots_try(struct container_roots *roots, bool (*attempt)(int root, void *context),
			 void *context);
