/* Reads symbols from an ELF file. Worker threads. */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/core/variables.h"
#include "symbols/elf/elf_file.h"

/* A section that only gold writes. */
#define ELF_GOLD_NOTE ".note.gnu.gold-version"

/* `type` is SHT_SYMTAB or SHT_DYNSYM. Returns how many functions the table had. */
size_t elf_symbols_add(struct symtab_builder *builder, const struct elf_file *file,
		       unsigned int type);

/* `debug` may be NULL. */
struct variables *elf_symbols_read_variables(const struct elf_file *binary,
					     const struct elf_file *debug);
