/* A symbol as a symtab's draft holds it. For the files that make up the symtab. */
#pragma once

#include "symbols/core/symtab.h"

struct candidate {
	struct symbol symbol;
	enum symbol_flags flags;
	uint32_t file; /* into the strings, at another offset for each object file; 0 if unknown */
};
