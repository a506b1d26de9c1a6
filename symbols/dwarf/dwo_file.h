/* Reads the units of a .dwo file or a .dwp package, of DWARF 4 or 5. One worker at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_file.h"

enum dwo_section {
	DWO_INFO,
	DWO_ABBREV,
	DWO_STR_OFFSETS,
	DWO_RNGLISTS,
	DWO_STR,
	DWO_CU_INDEX,
	DWO_ADDR, /* the binary has it */
	DWO_SECTION_COUNT,
};

/* A whole file's sections, or one unit's parts of them. */
struct dwo_sections {
	struct cursor of[DWO_SECTION_COUNT];
};

/*
 * The sections live with `file` and `buffers`. Their size is taken from `bytes_left`. False if that
 * is too little, or if the file has no split DWARF.
 */
bool dwo_file_read(struct dwo_sections *sections, const struct elf_file *file, GPtrArray *buffers,
		   uint64_t *bytes_left);

typedef void dwo_visitor(void *context, uint64_t id, const struct dwo_sections *unit);
void dwo_file_foreach_unit(const struct dwo_sections *sections, dwo_visitor *visit, void *context);

/* Sections as libdw sees them. Nothing is copied. */
struct dwo_view {
	void *headers;
	Elf *elf;
	Dwarf *dwarf;
};

/* Finds the compile unit with this id. Always clear the view. */
bool dwo_view_open(struct dwo_view *view, const struct dwo_sections *sections, uint64_t id,
		   Dwarf_Die *unit);
void dwo_view_clear(struct dwo_view *view);

/* The id that a skeleton and its full unit share, or 0. */
uint64_t dwo_id(Dwarf_Die *unit);
