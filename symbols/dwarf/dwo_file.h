/* Reads the units of a .dwo file or a .dwp package, of DWARF 4 or 5. One worker at a time. */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

/* A whole file's sections, or one unit's parts of them. */
struct dwo_sections {
	struct cursor of[DWARF_SECTION_COUNT];
};

/* The most that reading the file takes. */
uint64_t dwo_file_size(const struct elf_file *file);

/*
 * The sections' bytes are added to `buffers`. False if they are more than `bytes_left`, or if the
 * file has no split DWARF.
 */
bool dwo_file_read(struct dwo_sections *sections, const struct elf_file *file, GPtrArray *buffers,
		   uint64_t bytes_left);

typedef void dwo_visitor(void *context, uint64_t id, const struct dwo_sections *unit);
void dwo_file_foreach_unit(const struct dwo_sections *sections, dwo_visitor *visit, void *context);
