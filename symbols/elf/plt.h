/*
 * PLT stubs have no symbols. Each is named after the relocation of the GOT slot that it jumps
 * through; the order of the relocations proves nothing. Worker threads.
 */
#pragma once

#include "symbols/core/arch.h"
#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

#define PLT_SECTIONS_MAX 4

/* Returns how many of `plts` it filled. The bytes live with the file. */
size_t plt_read(const struct elf_file *file, struct plt_code plts[PLT_SECTIONS_MAX]);

/* `debug`, which may be NULL, has the IFUNCs that are not exported. */
void plt_add_symbols(struct symtab_builder *builder, const struct elf_file *file,
		     const struct elf_file *debug);
