/*
 * Builds a symtab from the kernel's text symbols. The same rules serve kallsyms, vmlinux and .ko
 * files, so that an address has the same name whichever was read. Worker threads.
 */
#pragma once

#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	bool local;
};

struct kernel_symtab {
	struct symtab_builder *builder;
	uint64_t padding; /* where the latest function's padding starts */
	uint64_t padded;  /* that function's own address; 0 until it has come */
};

struct kernel_symtab kernel_symtab_begin(void);

/* Add symbols in address order. A function ends where the next starts, or else at `bound`. */
void kernel_symtab_add(struct kernel_symtab *list, const struct kernel_symbol *symbol,
		       uint64_t bound);
struct symtab *kernel_symtab_finish(struct kernel_symtab *list);

/*
 * Adds the symbols of one section that lie in [start, end). `base` is added to their values, which
 * in a module are offsets into the section.
 */
void kernel_symtab_add_section(struct kernel_symtab *list, const struct elf_file *file,
			       Elf_Scn *section, uint64_t base, uint64_t start, uint64_t end);
