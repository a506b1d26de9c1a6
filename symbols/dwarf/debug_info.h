/*
 * One binary's DWARF, wholly in memory and safe to hand to libdw: its size is within the files'
 * read limits, and it has no link that would make libdw open another file. One thread at a time.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/core/line_status.h"
#include "symbols/elf/elf_file.h"

/* libdw reads and inflates every debug section at once. */
#define DEBUG_INFO_BYTES_MAX (UINT64_C(4) << 30)

/* What one file gives. */
struct debug_part {
	struct elf_file *file;
	Dwarf *dwarf;
	GPtrArray *buffers; /* the sections that were compressed with zstd */
	uint64_t bytes;	    /* inflated */
};

struct debug_info {
	struct debug_part own;
	struct debug_part shared; /* what dwz moved out; all zeros if it did not */
	struct cursor lines;	  /* .debug_line */
};

/* Clones the files; `shared` may be NULL. Returns NULL and sets `reason` if they are unusable. */
struct debug_info *debug_info_read(const struct elf_file *file, const struct elf_file *shared,
				   enum line_status *reason);
void debug_info_free(struct debug_info *info);

/* A section of the binary's own file as libdw has read and inflated it, as in "debug_line". */
struct cursor debug_info_section(const struct debug_info *info, const char *name);

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

#define for_each_unit(unit, dwarf) \
	for (Dwarf_CU *cu_ = NULL; !dwarf_get_units(dwarf, cu_, &cu_, NULL, NULL, unit, NULL);)
