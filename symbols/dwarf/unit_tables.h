/*
 * What has been worked out of a program's units, each part when it was first needed. All of it can
 * be dropped and made again. One thread at a time.
 */
#pragma once

#include "symbols/dwarf/die.h"
#include "symbols/dwarf/inlined_calls.h"

struct unit_tables *unit_tables_new(void);
void unit_tables_free(struct unit_tables *tables);

/* Frees the tables, but not the paths. */
void unit_tables_drop(struct unit_tables *tables);
uint64_t unit_tables_memory(const struct unit_tables *tables);

/* Sorted arrays: of struct die_span, whose owners are the offsets of DIEs; and of struct
 * line_range. */
const GArray *unit_functions(struct unit_tables *tables, struct dwarf_unit *unit);
const GArray *unit_lines(struct unit_tables *tables, const struct dwarf_unit *unit);

const struct inlined_calls *unit_inlined_calls(struct unit_tables *tables, struct dwarf_unit *unit,
					       uint64_t function);

/* Or NULL. Equal paths are one pointer, which lives with `tables`. */
const char *unit_file_path(struct unit_tables *tables, const struct dwarf_unit *unit,
			   uint64_t number);

/* The path of the file that declares a function, and the unit that says so; or NULL. */
const char *unit_declaring_file(struct unit_tables *tables, const struct die *function,
				struct dwarf_unit **unit);
