/*
 * A binary's variables, with the layout that leads from an address in a process to one of them. A
 * loader reads them, for --mem alone; from then on the display owns them.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/core/symtab.h"

/*
 * What the mappings say of a data address. A file offset alone would not do: segments share pages
 * of the file, and .bss has none. So it is measured from the binary's code.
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
 * The address in the binary's own tables, given the file offset of that mapping of code. False
 * unless the binary's layout bears the clue out.
 */
bool variables_address(const struct variables *variables, uint64_t code_offset,
		       const struct data_address *data, uint64_t *address);

/* NULL between variables. The string lives with them. */
const char *variables_name(struct variables *variables, uint64_t address, bool demangled);
