/*
 * A listing is one reading of a file in the form of /proc/kallsyms: the core kernel's functions,
 * and the symbols of modules and run-time code. Loader threads.
 */
#pragma once

#include "symbols/kernel/kallsyms.h"

enum kallsyms_parts {
	KALLSYMS_CORE = 1 << 0,
	KALLSYMS_MODULES = 1 << 1,
};

struct kallsyms_table {
	uint64_t text_start; /* _stext and _etext; both 0 if the addresses are hidden */
	uint64_t text_end;
	uint64_t image_start; /* _text; 0 if it is not listed */
	uint64_t layout;      /* a hash of the functions' offsets, which KASLR leaves alone */
	char *boot_id;	      /* the first line, if it is one */
	struct symtab *core;  /* NULL unless asked for */
	GHashTable *others;   /* "[xfs]" to its struct kernel_symbol, sorted */
	GStringChunk *names;
};

/* NULL, with errno set, if the file cannot be read. */
struct kallsyms_table *kallsyms_table_read(const char *path, enum kallsyms_parts parts);
void kallsyms_table_free(struct kallsyms_table *kallsyms);

/* Of _stext or _text; 0 for any other symbol, or if addresses are hidden. */
uint64_t kallsyms_table_address_of(const struct kallsyms_table *kallsyms, const char *symbol);
