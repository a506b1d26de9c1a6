/*
 * Split DWARF. The binary keeps a skeleton of each unit, with its lines and addresses, and the
 * functions are in a .dwo file or in a .dwp package. libdw would open those by itself, with ktop's
 * rights, and reads packages only from 0.191 on. So it is given each unit as a file of its own, in
 * memory. One worker at a time.
 */
#pragma once

#include "symbols/dwarf/debug_info.h"

struct split_dwarf;

/* NULL if there is no skeleton. `info` must outlive the result. */
struct split_dwarf *split_dwarf_new(const struct debug_info *info);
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

/* In the rest, `split` may be NULL, and a DIE that has nothing to do with it is fine. */

/* Replaces a skeleton with its full unit. False if that is missing. */
bool split_dwarf_unit(struct split_dwarf *split, Dwarf_Die *die);

/* The skeleton of a full unit, or else the unit itself. */
Dwarf_Die split_dwarf_skeleton(const struct split_dwarf *split, const Dwarf_Die *die);

/* As dwarf_ranges(), which lacks the skeleton's base address. */
ptrdiff_t split_dwarf_ranges(const struct split_dwarf *split, Dwarf_Die *die, ptrdiff_t at,
			     Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
