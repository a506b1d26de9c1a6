/*
 * Gathers all that a binary and its debug file know of its functions. Worker threads.
 *
 * It takes .symtab from either file. Without one, it merges .dynsym, .gnu_debugdata and .gopclntab.
 * PLT stubs and the function bounds in .eh_frame are always added.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

/* `debug` may be NULL. `held` is as in symbol_memory.h, and NULL is returned if that refuses. */
struct symtab *functions_read(const struct elf_file *binary, const struct elf_file *debug,
			      uint64_t *held);

/* For a caller that shows no name. It reads no DWARF to tell equal or folded names apart. */
struct symtab *functions_read_raw(const struct elf_file *binary);
