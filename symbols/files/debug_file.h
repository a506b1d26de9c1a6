/* Finds the file that a binary's symbols were split off into. Loader threads. */
#pragma once

#include "symbols/elf/elf_file.h"

/* Looks in the binary's own root and then in ours. Only a file of the same build is returned. */
struct elf_file *debug_file_find(const struct elf_file *binary, int root);
