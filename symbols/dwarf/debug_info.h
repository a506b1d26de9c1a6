/*
 * One binary's DWARF, wholly in memory, for probes. libdw reads their types and variables, and
 * ktop's own reader searches the same bytes. libdw is shown no link that would make it open another
 * file. One thread at a time.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/dwarf/unit_tables.h"

/* What one file gives. */
struct debug_part {
	struct elf_file *file; /* NULL if libdwfl owns `dwarf` */
	Dwarf *dwarf;
	GArray *sections; /* struct debug_section */
};

struct debug_info {
	struct debug_part own;
	struct debug_part shared; /* what dwz moved out; all zeros if it did not */
	struct dwarf_file *file;
	struct unit_tables *tables;
};

/* Clones the files; `shared` may be NULL. Returns NULL and sets `reason` if they are unusable. */
struct debug_info *debug_info_read(const struct elf_file *file, const struct elf_file *shared,
				   enum line_status *reason);

/* For DWARF that libdwfl has relocated. It must outlive the result. */
struct debug_info *debug_info_of(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

/* These convert a DIE of the binary's own file between the two readers. */
bool debug_info_own_die(const struct debug_info *info, Dwarf_Die *theirs, struct die *die);
bool debug_info_libdw_die(const struct debug_info *info, uint64_t offset, Dwarf_Die *die);

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))
