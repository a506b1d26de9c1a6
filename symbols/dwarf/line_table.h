/*
 * Runs one unit's DWARF line program. libdw is not used, because it sorts the rows of all sequences
 * into one list, where code that the linker dropped (left at address 0) mixes with live code.
 * Worker threads.
 */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

/* Past these, a unit has no lines, or its further code has none. */
#define LINE_PROGRAM_BYTES_MAX (256u << 20)
#define LINE_RANGES_MAX (16u << 20)

struct line_program {
	struct encoding encoding;
	struct cursor files; /* the rest of the header */
	struct cursor code;
	uint8_t instruction_size;
	bool starts_as_statement;
	int8_t line_base;
	uint8_t line_range;
	uint8_t first_special;
	const uint8_t *operand_counts;
};

struct line_row {
	uint64_t address;
	uint32_t file; /* in the unit's list of files */
	uint32_t line;
	uint32_t column;
	bool is_statement;
	bool ends_sequence;
};

struct line_range {
	uint64_t start;
	uint64_t end;
	uint32_t file;
	uint32_t line;
};

/* They last until .debug_line is read again. */
struct cursor line_program_bytes(const struct dwarf_unit *unit);

/* Reads the header. */
bool line_program_open(struct line_program *program, struct cursor bytes);

/* Visits the rows of code that the linker kept, up to any damage. */
typedef void line_visitor(void *context, const struct line_row *row);
void line_program_run(struct cursor bytes, line_visitor *visit, void *context);

/* Returns those rows as a sorted array of struct line_range. */
GArray *line_table_read(struct cursor bytes);
