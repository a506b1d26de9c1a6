/*
 * Identical code folding leaves several functions at one address. In a symbol table they look like
 * the aliases of one function, such as malloc and __libc_malloc, so DWARF or the names must tell.
 */
#pragma once

#include "symbols/core/candidate.h"

/*
 * The raw names of the other functions at the address of `best`, which is one of `aliases`; or
 * NULL. Mangled names may yet turn out to be shown alike. `dwarf` may be NULL. Loader threads.
 */
GPtrArray *folding_find(const char *strings, const struct candidate *best,
			const struct candidate *aliases, size_t count,
			const struct symtab_dwarf *dwarf);

/* One name for all. It sorts `names` and leaves out repeats. The caller frees the result. */
char *folding_join(GPtrArray *names);
