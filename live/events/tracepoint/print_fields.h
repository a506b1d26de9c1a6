/* Prints a hit's fields as their format says, or else by their types. Display thread. */
#pragma once

#include "live/events/tracepoint/field_values.h"

/* Both fill an empty text. */
void print_field(GString *text, const struct tracepoint_hit *hit, unsigned int field);

/* The whole event, or "name=value ..." if some piece of it cannot be printed. */
void print_event(GString *text, const struct tracepoint_hit *hit);
