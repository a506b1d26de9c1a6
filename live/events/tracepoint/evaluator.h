/*
 * The evaluator has libtraceevent print one piece of a format. To the library, each piece is an
 * event of its own, with a record that is laid out for it. So one piece that the library cannot
 * parse spoils no other, and it never sees a length or offset that was not checked. Display thread.
 */
#pragma once

#include "live/events/tracepoint/field_values.h"

struct evaluator;

/* One hit of a tracepoint. */
struct tracepoint_hit {
	const struct event_format *format;
	const struct field_value *values;
	struct symbol_cache *cache;
};

/* Cheap: the library is set up on first need. `live`: the events are of the running kernel. */
struct evaluator *evaluator_new(bool live);
void evaluator_free(struct evaluator *evaluator);

/* Appends the piece, whose fields must all be kept. False if its value cannot be told for sure. */
bool evaluator_print(struct evaluator *evaluator, GString *text, const struct tracepoint_hit *hit,
		     const struct print_piece *piece);
