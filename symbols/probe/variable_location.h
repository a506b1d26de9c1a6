/* Finds where a variable is at a probe point, as something the kernel can fetch. One thread. */
#pragma once

#include "symbols/probe/probe_point.h"

/* The kernel takes no longer fetch argument. */
#define FETCH_TEXT_MAX 63

/* The sum of a fetch and an offset is the value, or with `in_memory` its address. */
struct var_location {
	char fetch[FETCH_TEXT_MAX + 1]; /* "" stands for 0 */
	uint64_t offset;
	bool in_memory;
	bool linked; /* the offset is a link-time address, which moves on loading */
};

struct fetch_context {
	struct probed_object *object;
	struct probe_point *point;
	bool on_return;
	uint64_t address; /* of the breakpoint, which may differ from the point's */
};

/* Each returns NULL, or why it cannot be done, as words to follow the variable's name. */

/* Finds `size` bytes at `offset` in the variable. */
const char *location_find(const struct fetch_context *context, Dwarf_Die *variable, uint64_t offset,
			  uint64_t size, struct var_location *location);

/* Dereferences a pointer. */
const char *location_follow(const struct fetch_context *context, struct var_location *location);

/* Folds the whole location into its `fetch` text. */
const char *location_format(const struct fetch_context *context, struct var_location *location);
