/*
 * Looks up variables by name, as the language would at a site, and the members of types. One
 * thread at a time.
 */
#pragma once

#include "symbols/probe/variable_location.h"

/* A parameter or local of the site's function. It may have no location. */
bool lookup_local(struct probe_point *point, const char *name, Dwarf_Die *found);

/* Returns how many different ones the name could mean. The site's own unit goes first. */
unsigned int lookup_global(const struct fetch_context *context, const char *name, Dwarf_Die *found);

/* Words on the parameters and locals that can be read at the site. */
char *lookup_list_locals(const struct fetch_context *context);

/* The type of an entry, without typedefs and qualifiers. False for void. The two may be one. */
bool lookup_type(Dwarf_Die *entry, Dwarf_Die *type);

/* Also in base classes and unnamed members. Adds the offset of what holds it to `offset`. */
bool lookup_member(Dwarf_Die *type, const char *name, Dwarf_Die *found, uint64_t *offset);
char *lookup_list_members(Dwarf_Die *type);

/* A constant attribute, or `otherwise`. */
uint64_t lookup_number(Dwarf_Die *entry, unsigned int attribute, uint64_t otherwise);
