/*
 * Names C++ functions by the scopes around their declarations, since g++ gives no linkage name to a
 * function that is local to its unit. A unit is walked when first needed. One worker at a time.
 */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* Returns a table of scopes by DIE. */
GHashTable *scopes_new(void);

bool scopes_is_cplusplus(Dwarf_Die *unit);

/* The DIE that every copy of a function refers back to. */
Dwarf_Die scopes_declaration(Dwarf_Die *function);

/* A name that no other function of the unit has, or NULL. It lives with `scopes`. */
const char *scopes_name(GHashTable *scopes, Dwarf_Die *function);
