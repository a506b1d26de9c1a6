/* Tells apart the static functions or variables of a binary that have one name. Loader threads. */
#pragma once

#include "symbols/core/candidate.h"

/* Returns what to append to their names, by the name's offset. `dwarf` may be NULL. */
GHashTable *duplicate_names_qualify(const char *strings, const struct candidate *symbols,
				    size_t count, const struct symtab_dwarf *dwarf);
