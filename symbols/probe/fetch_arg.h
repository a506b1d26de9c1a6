/* Turns a value of the source into one of the kernel's fetch arguments. One thread at a time. */
#pragma once

#include "symbols/probe/variable_location.h"

/* Both belong to the caller. */
struct fetch {
	char *text;
	char *type; /* NULL leaves it to the kernel */
};

bool fetch_make(const struct fetch_context *context, const struct probe_value *value,
		struct fetch *fetch, GError **error);
