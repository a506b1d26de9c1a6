/*
 * A region is what a data address lies in: a mapped file, the heap, the stack or anonymous memory.
 * It is a module that has only a name, so a file that is mapped as data is never opened. With
 * --mem, each process has a second space, of regions and of its binaries' code. Collector thread.
 */
#pragma once

#include "symbols/core/address_space.h"
#include "symbols/core/variables.h"

struct regions;

struct regions *regions_new(void);
void regions_free(struct regions *regions);

/* Forgets the regions that nothing else holds. */
void regions_sweep(struct regions *regions);

/*
 * What to put into `space` for a mapping that the kernel calls `path`. The module of `mapping` is
 * that of its code, or NULL if it is not executable.
 */
struct mapping regions_mapping(struct regions *regions, const struct address_space *space,
			       const char *path, struct mapping mapping);

/*
 * The kernel's name for a new mapping, put right: it reports a process's first brk before it knows
 * that for the heap. `space` must have every mapping since the exec.
 */
const char *regions_true_path(const struct address_space *space, const char *path, uint64_t start);

/* What mremap() did. The sizes are of whole pages. */
struct region_move {
	uint64_t from;
	uint64_t old_size;
	uint64_t to;
	uint64_t new_size;
};

/* Takes over `before`, the space as the call found it. False if that lacks what was moved. */
bool regions_move(struct regions *regions, struct address_space **space,
		  struct address_space *before, const struct region_move *move);

/* Takes a line of /proc/PID/maps where `space` has a file in place of none, or the reverse. */
void regions_correct(struct regions *regions, struct address_space **space, const char *path,
		     struct mapping mapping);

/* NULL if nothing is known to be mapped there. `space` may be NULL. */
struct module *regions_find(const struct address_space *space, uint64_t address);

/* If the address may be in a binary's segment, gives the start of that binary's code. */
bool regions_find_binary(const struct address_space *space, uint64_t address, uint64_t *code,
			 struct data_address *data);
