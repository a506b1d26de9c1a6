/*
 * A function list turns the kernel's text symbols into a symtab. The same rules serve kallsyms,
 * vmlinux and modules, so that an address has one name whichever was read. Loader threads.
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

/* Symbols come by address. A function ends where the next one starts, or else at `bound`. */
void kernel_symtab_add(struct kernel_symtab *list, const struct kernel_symbol *symbol,
		       uint64_t bound);
struct symtab *kernel_symtab_finish(struct kernel_symtab *list);

/*
 * Adds the symbols of one section that lie in [start, end). `base` is added to their values, which
 * in a module are offsets into the section.
 */
void kernel_symtab_add_section(struct kernel_symtab *list, const struct elf_file *file,
			       Elf_Scn *section, uint64_t base, uint64_t start, uint64_t end);
