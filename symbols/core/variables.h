/*
 * A binary's variables, with the segments that lead from an address in a process to one of them. A
 * worker reads them, only for --mem; from then on the display thread owns them.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/core/symtab.h"

/*
 * A data address, relative to its mappings. A file offset alone is not enough: segments share pages
 * of the file, and .bss has none. So the distance from the binary's code is kept too.
 */
struct data_address {
	uint64_t distance; /* from the start of a mapping of code; it may wrap */
	uint64_t offset;   /* into the file, or into the anonymous pages that follow it */
	uint64_t anonymous;
};

struct variables;

/* Takes over the symtab. */
struct variables *variables_new(struct symtab *symtab);
void variables_add_segment(struct variables *variables, const Elf64_Phdr *segment);
void variables_free(struct variables *variables);
uint64_t variables_count(const struct variables *variables);

/*
 * Converts a data address to the ELF virtual address, given the file offset of the code mapping.
 * False unless one of the binary's segments agrees with it.
 */
bool variables_address(const struct variables *variables, uint64_t code_offset,
		       const struct data_address *data, uint64_t *address);

/* NULL between variables. The string lives as long as `variables`. */
const char *variables_name(struct variables *variables, uint64_t address, bool demangled);
