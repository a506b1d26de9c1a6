/*
 * Runs one unit's DWARF line program. libdw is not used, because it sorts the rows of all sequences
 * into one list, where code that the linker dropped (left at address 0) mixes with live code.
 * Worker threads.
 */
#pragma once

#include <glib.h>

#include "config/base/cursor.h"

/* Past this, a unit's further code has no lines. */
#define LINE_RANGES_MAX (16u << 20)

struct line_range {
	uint64_t start;
	uint64_t end;
	uint32_t file; /* in the unit's list of files */
	uint32_t line;
};

/* Code that the linker dropped is left at address 0, 1, -1 or -2. */
static inline bool line_table_is_dropped(uint64_t address)
{
	return address + 2 < 4;
}

/* Runs the program at the cursor, up to any damage. Returns an array of struct line_range. */
GArray *line_table_read(struct cursor section);
