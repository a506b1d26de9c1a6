/*
 * Names C++ functions by the scopes around their declarations, since g++ gives no linkage name to a
 * function that is local to its unit. A unit is walked when first needed. One worker at a time.
 */
#pragma once

#include "symbols/dwarf/die.h"

struct scopes *scopes_new(void);
void scopes_free(struct scopes *scopes);
uint64_t scopes_memory(const struct scopes *scopes);

bool scopes_is_cplusplus(const struct dwarf_unit *unit);

/* A name that no other function of the unit has, or NULL. It lives with `scopes`. */
const char *scopes_name(struct scopes *scopes, const struct die *function);
