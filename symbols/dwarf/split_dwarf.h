/*
 * Split DWARF. The binary keeps a skeleton of each unit, with its lines and addresses, and the
 * functions are in a .dwo file or in a .dwp package. One worker at a time.
 */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

struct split_dwarf;

/* NULL if there is no skeleton. `file` must outlive the result. */
struct split_dwarf *split_dwarf_new(const struct dwarf_file *file);
void split_dwarf_free(struct split_dwarf *split);
uint64_t split_dwarf_bytes(const struct split_dwarf *split);

/* Where the compiler wrote a unit. `name` is absolute, or relative to `folder`. */
struct dwo_path {
	const char *folder;
	const char *name;
};

bool split_dwarf_is_whole(const struct split_dwarf *split);

/* The units that no file has supplied yet, as struct dwo_path. */
GArray *split_dwarf_missing(const struct split_dwarf *split);

/* Takes over a .dwo or a .dwp, and reads the units whose ids match those of skeletons. */
void split_dwarf_add(struct split_dwarf *split, struct elf_file *file);

/* Whether a file was left unread for want of memory. */
bool split_dwarf_lacks_memory(const struct split_dwarf *split);

/* The full unit of a skeleton, or NULL if that is missing; else the unit. `split` may be NULL. */
struct dwarf_unit *split_dwarf_unit(struct split_dwarf *split, struct dwarf_unit *skeleton);
