/* Terms are what stands between an event's slashes: `event=0x3c,edge,period=1000`. Any thread. */
#pragma once

#include "mmap_ring/events/event.h"

struct term {
	char *name;
	char *value; /* without its quotes; NULL if it has none */
};

/* The first of `stops` in `text` that is not in single quotes, or the end. */
const char *terms_find_stop(const char *text, const char *stops);

/* An array of struct term. */
GArray *terms_split(const char *text);

/* Decimal, or hexadecimal after 0x. */
bool terms_read_number(const char *text, uint64_t *number);

/* The digits of `rNNN`. */
bool terms_read_raw(const char *text, uint64_t *config);

/* A term without a value counts as 1. */
bool term_read_value(const struct term *term, uint64_t *value, GError **error);

/* Applies and removes those that any event takes. `*name` is set by name=, to be freed. */
bool terms_take_common(GArray *terms, struct event *event, char **name, GError **error);
