/* .gnu_debugdata: an xz-compressed ELF file with the symbols that .dynsym lacks. Loader threads. */
#pragma once

#include "symbols/elf/elf_file.h"

/* NULL if there is none, or if it is damaged or too large. */
struct elf_file *mini_debug_open(const struct elf_file *file);
