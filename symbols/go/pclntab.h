/*
 * Go's runtime needs its own table of functions, so stripping leaves it in. This reads the tables
 * of Go 1.16 and later. Loader threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/symtab.h"

void pclntab_add_symbols(struct symtab_draft *draft, const struct elf_file *file);
