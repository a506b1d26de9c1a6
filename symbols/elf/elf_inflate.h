/* Inflates the sections of an ELF file in place. libelf knows zstd only from 0.189 on. */
#pragma once

#include "symbols/elf/elf_file.h"

/* The most that reading and inflating a section can cost. */
uint64_t elf_inflated_size(const struct elf_file *file, Elf_Scn *section, const GElf_Shdr *header,
			   const char *name);

/*
 * If the section is compressed with zstd, makes it a plain one, whose bytes are added to `buffers`.
 * Check its size first. False if it is damaged.
 */
bool elf_inflate_zstd(const struct elf_file *file, Elf_Scn *section, GPtrArray *buffers);

/* The same for any method. Returns the contents, which are empty if the section is damaged. */
struct cursor elf_inflate(const struct elf_file *file, Elf_Scn *section, const char *name,
			  GPtrArray *buffers);
