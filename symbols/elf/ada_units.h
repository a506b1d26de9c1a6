/*
 * Finds the Ada units of a binary. GNAT's symbols, such as shop__total, are valid C names too, so
 * one is decoded only if it begins with such a unit. Worker threads.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

/* `table` is the header of the symbol table that `symbols` belongs to. */
void ada_units_add(struct symtab_builder *builder, const struct elf_file *file,
		   const GElf_Shdr *table, Elf_Data *symbols);
