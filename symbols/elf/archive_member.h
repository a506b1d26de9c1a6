/*
 * An ELF file that is mapped from inside another file, where it is stored uncompressed from the
 * start of a page. Android's APKs hold their libraries so. Worker threads.
 */
#pragma once

#include "symbols/elf/elf_file.h"

/* Opens the member that loads the archive's bytes at `offset`, or returns NULL. `fd` stays open. */
struct elf_file *archive_member_open(int fd, uint64_t offset);
