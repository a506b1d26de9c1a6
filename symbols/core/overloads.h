/*
 * Tells which C++ functions of a symtab have overloads. Sorting or demangling every name of a large
 * program would take a second, so names are only dealt into families, and a family is sorted when
 * one of its members is first asked about. The symtab's thread.
 */
#pragma once

#include "symbols/core/symtab.h"

struct overloads;

/* `strings` must outlive the result. */
struct overloads *overloads_new(const char *strings, const struct symbol *symbols, size_t count);
void overloads_free(struct overloads *overloads);

/* `raw` need not be in the table itself. */
bool overloads_has(struct overloads *overloads, const char *raw);
