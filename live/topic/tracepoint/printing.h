/* Prints a hit's fields as their format says, or else by their types. Display thread. */
#pragma once

#include "live/topic/tracepoint/evaluator.h"

/* Both fill an empty text. */
void printing_field(struct evaluator *evaluator, GString *text, const struct hit *hit,
		    unsigned int field);

/* The whole event, or "name=value ..." if some piece of it cannot be printed. */
void printing_event(struct evaluator *evaluator, GString *text, const struct hit *hit);
