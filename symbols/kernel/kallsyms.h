/*
 * Reads a file in the form of /proc/kallsyms line by line, at little more than the kernel's cost.
 * Any thread but the collector, since that cost is tens of milliseconds.
 */
#pragma once

#include "symbols/kernel/kernel_symtab.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* A larger file is refused. A distribution's kernel with all its modules has a twentieth. */
#define KALLSYMS_BYTES_MAX (512 << 20)

/* Its texts are lent for one visit. */
struct kallsyms_line {
	struct kernel_symbol symbol; /* the address is 0 if it is hidden */
	bool is_code;
	const char *owner; /* "[xfs]"; NULL for the core */
	const char
		*other_text; /* the whole line if it is no symbol's, and then nothing else is set */
};

/* Returns whether to go on. */
typedef bool kallsyms_visitor(void *context, const struct kallsyms_line *line);

/* False, with errno set, if the file cannot be read as far as the visitor wants. */
bool kallsyms_read(const char *path, kallsyms_visitor *visit, void *context);
