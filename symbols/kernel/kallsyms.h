/*
 * Reads /proc/kallsyms, or a copy of it, at little more than the kernel's own cost. Any thread but
 * the collector, since that cost is tens of milliseconds.
 */
#pragma once

#include "symbols/kernel/kernel_symtab.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* A larger file is refused. A distribution's kernel with all its modules has a twentieth. */
#define KALLSYMS_BYTES_MAX (512 << 20)

/* Its strings are valid only during the visitor's call. */
struct kallsyms_line {
	struct kernel_symbol symbol; /* the address is 0 if it is hidden */
	bool is_code;
	const char *owner;	/* "[xfs]"; NULL for the core */
	const char *other_text; /* the whole line if it has no symbol; nothing else is set then */
};

/* Returns whether to go on. */
typedef bool kallsyms_visitor(void *context, const struct kallsyms_line *line);

/* False, with errno set, if the file cannot be read as far as the visitor wants. */
bool kallsyms_read(const char *path, kallsyms_visitor *visit, void *context);

/*
 * A whole kallsyms file in memory: the core kernel's functions, and the symbols of modules and of
 * code that was made at run time. Worker threads.
 */

enum kallsyms_parts {
	KALLSYMS_CORE = 1 << 0,
	KALLSYMS_MODULES = 1 << 1,
};

struct kallsyms_table {
	uint64_t text_start; /* _stext and _etext; both 0 if the addresses are hidden */
	uint64_t text_end;
	uint64_t image_start; /* _text; 0 if it is not listed */
	uint64_t layout;      /* a hash of the functions' offsets, which KASLR leaves alone */
	char *boot_id;	      /* the first line, if it is a boot id */
	struct symtab *core;  /* NULL unless asked for */
	GHashTable *others;   /* "[xfs]" to its struct kernel_symbol, sorted */
	GStringChunk *names;
};

/* NULL, with errno set, if the file cannot be read. */
struct kallsyms_table *kallsyms_table_read(const char *path, enum kallsyms_parts parts);
void kallsyms_table_free(struct kallsyms_table *kallsyms);

/* The address of _stext or _text; 0 for any other symbol, or if addresses are hidden. */
uint64_t kallsyms_table_address_of(const struct kallsyms_table *kallsyms, const char *symbol);
