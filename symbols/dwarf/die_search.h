/* Searches all units for functions or variables, on two threads. The DWARF must be in memory. */
#pragma once

#include "symbols/dwarf/cxx_scopes.h"

/* DWARF that is nested deeper is skipped. */
#define DIE_SEARCH_DEPTH_MAX 128

enum die_search_kind {
	SEARCH_FUNCTIONS, /* each copy that has code, inlined or not */
	SEARCH_GLOBALS,	  /* the variables outside functions that have a location */
};

/* Any thread. The answer must be the same for all copies of a function. */
typedef bool die_test(const void *context, struct scopes *scopes, const struct die *die);

/*
 * Returns, in the order of the file, a GArray for each DIE that passes the test. It has the offsets
 * (uint64_t) of the unit's root, the DIEs between, and that DIE.
 */
GPtrArray *die_search(const struct dwarf_file *file, enum die_search_kind kind, die_test *test,
		      const void *context);
