/*
 * Finds the region that a data address lies in: a mapped file, the heap, the stack or anonymous
 * memory. A region is a module that has only a name, so a file mapped as data is never opened. With
 * --mem, each process has a second address space for regions and code. Collector thread.
 *
 * Two cases are named wrongly or not at all. A library's .bss past its last file page becomes
 * [anon] once the kernel reports that range again. A fault that grows the stack by over 1 MB, into
 * a range where a file had been mapped, counts for that file.
 */
#pragma once

#include <glib.h>

#include "symbols/core/address_space.h"
#include "symbols/core/variables.h"

/* Returns a table of regions by path. */
GHashTable *regions_new(void);

/* Forgets the regions that nothing else holds. */
void regions_sweep(GHashTable *regions);

/*
 * Returns what to put into `space` for a mapping that the kernel calls `path`. On entry,
 * `mapping.module` is the module of its code, or NULL if it is not executable.
 */
struct mapping regions_mapping(GHashTable *regions, const struct address_space *space,
			       const char *path, struct mapping mapping);

/*
 * Corrects the kernel's name for a new mapping: it reports a process's first brk as anonymous
 * memory rather than as the heap. `space` must have every mapping since the exec.
 */
const char *regions_true_path(const struct address_space *space, const char *path, uint64_t start);

/* What mremap() did. The sizes are of whole pages. */
struct region_move {
	uint64_t from;
	uint64_t old_size;
	uint64_t to;
	uint64_t new_size;
};

/* Takes over `before`, the address space at the call. False if that lacks the moved range. */
bool regions_move(GHashTable *regions, struct address_space **space, struct address_space *before,
		  const struct region_move *move);

/* Applies a line of /proc/PID/maps where it disagrees with `space` on whether a file is mapped. */
void regions_correct(GHashTable *regions, struct address_space **space, const char *path,
		     struct mapping mapping);

/* NULL if nothing is known to be mapped there. `space` may be NULL. */
struct module *regions_find(const struct address_space *space, uint64_t address);

/* If the address may be in a segment of a binary, finds the start of that binary's code. */
bool regions_find_binary(const struct address_space *space, uint64_t address, uint64_t *code,
			 struct data_address *data);
