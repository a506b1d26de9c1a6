/*
 * Finds the exact file that was mapped as a module. A path proves nothing, since the file may be
 * deleted, replaced or in another mount namespace, so each candidate is checked against the
 * module's identity. Worker threads.
 */
#pragma once

#include "symbols/core/module.h"
#include "symbols/elf/elf_file.h"
#include "symbols/fs/container_roots.h"

/* Where to look besides a process's own root and ours. Either may be NULL. */
struct search_paths {
	const char *symfs;
	struct container_roots *roots;
	bool recorded; /* the module is a recording's, whose times count from 1970 */
	/* If set, a file that has the module's identity must pass this too. */
	bool (*accepts)(const struct elf_file *file, void *context);
	void *context;
};

/* If it returns NULL, `reason` says why. */
struct elf_file *find_binary(const struct search_paths *paths, const struct module *module,
			     const struct mapping_hint *hint, enum name_status *reason);

/* The root directory of the first task that is still there, else ours. The caller closes it. */
int find_root(const struct mapping_hint *hint);
