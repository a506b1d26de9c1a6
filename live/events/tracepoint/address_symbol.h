/* The function that a field's address lay in when it was sampled. Display thread. */
#pragma once

#include "live/history/symbol_cache.h"

/* Both names are interned GRefStrings. */
struct address_symbol {
	char *name;
	char *module;	 /* "xfs"; NULL in the core kernel and in user code */
	uint64_t offset; /* of the address, from its start */
};

/* False while the frame has no name, or if it never will. */
bool address_symbol_find(struct address_symbol *function, const struct frame *frame,
			 struct symbol_cache *cache);
void function_clear(struct address_symbol *function);
