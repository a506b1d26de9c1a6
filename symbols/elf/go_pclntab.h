/*
 * Reads Go's pclntab, the runtime's own table of functions, which stripping leaves in. It knows the
 * formats of Go 1.16 and later. Worker threads.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

enum pclntab_flags {
	PCLNTAB_OUTERMOST = 1 << 0,
	PCLNTAB_WRITES_SP = 1 << 1, /* in a way that its `sp_program` does not tell */
};

struct pclntab_function {
	uint64_t start;
	uint64_t size;
	const char *name;
	uint32_t sp_program; /* an offset into the programs; 0 for none */
	uint8_t flags;
};

typedef void pclntab_visitor(void *context, const struct pclntab_function *function);

/* Visits each function. Returns the pcsp programs, which live as long as the file. */
struct cursor pclntab_read(const struct elf_file *file, pclntab_visitor *visit, void *context);

void pclntab_add_symbols(struct symtab_builder *builder, const struct elf_file *file);
