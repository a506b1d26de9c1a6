/*
 * Answers a symtab's questions from DWARF, which is read at the first of them and only if it is
 * small, not compressed and not a stranger's, since nobody asked for it. One loader at a time.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

/* NULL if the file has no such DWARF. It must stay open meanwhile. */
struct symtab_dwarf *definitions_new(const struct elf_file *file);
void definitions_free(struct symtab_dwarf *dwarf);
