/* Gathers all that a binary and its debug file know of its functions. Loader threads. */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

/* `debug` may be NULL. */
struct symtab *functions_read(const struct elf_file *binary, const struct elf_file *debug);
