/* Turns a C expression such as a->b[2] into a kprobe or uprobe fetch argument. One thread. */
#pragma once

#include "symbols/probe/variable_location.h"

/* Both belong to the caller. */
struct fetch {
	char *text;
	char *type; /* NULL leaves it to the kernel */
};

bool fetch_make(const struct fetch_context *context, const struct probe_value *value,
		struct fetch *fetch, GError **error);
