/*
 * Parses and evaluates the C expressions in a tracepoint's "print fmt": integers with C's types and
 * operators, the fields of the record, and the kernel's helpers such as __print_flags().
 *
 * libtraceevent is not used for this. It groups a - b - c as a - (b - c), ignores signs, takes
 * unknown names for 0, and crashes on some formats, which a perf.data file may bring.
 *
 * An enum's name that the kernel left unresolved in a table, as in timer:hrtimer_start, matches
 * nothing, so the value prints in hex.
 *
 * A parsed expression never changes. Any thread.
 */
#pragma once

#include "live/events/tracepoint/format.h"

/* A longer array, or a wider conversion, is not printed. */
#define PRINT_COUNT_MAX 4096

/* A conversion takes a value, and perhaps a width and a precision before it. */
#define PRINT_ARGS_MAX 3

struct field_value;

/* An integer, or an array of integers, which may be a string. */
struct operand {
	uint64_t number;      /* extended by its sign; for an array, the length in bytes */
	const uint8_t *bytes; /* NULL for an integer */
	uint8_t size;	      /* of the integer, or of one element */
	bool is_signed;
	bool is_pointer; /* to a type of unknown size, so it cannot be added to */
};

/*
 * Parses the piece's arguments, and fills in its `uses` and `bare`. Returns NULL, and leaves both
 * empty, for syntax that it does not know or a field that the event lacks.
 */
struct print_args *print_args_parse(const struct event_format *format, struct print_piece *piece);
void print_args_free(struct print_args *args);

/*
 * Fills in `results`, and returns how many there are. Returns 0 if C leaves one undefined, or if it
 * needs a variable or function of the kernel. `values` is by field, and the fields in use must be
 * VALUE_KEPT. The text that a helper prints is kept in `scratch`.
 */
unsigned int print_args_evaluate(const struct print_args *args, const struct field_value *values,
				 GString *scratch, struct operand results[PRINT_ARGS_MAX]);
