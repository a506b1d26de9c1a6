/* Tells apart files that have one build id. Loader threads. */
#pragma once

#include "symbols/elf/elf_file.h"

/* Of the tables that names and unwind rules come from, and of the start of each other section. */
uint32_t checksum_of_sections(const struct elf_file *file);

/* Whether all of the file has the checksum that .gnu_debuglink gives. */
bool checksum_of_file_is(const struct elf_file *file, uint32_t expected);
