/* Where a variable is at a site, in terms that the kernel can fetch. One thread at a time. */
#pragma once

#include "symbols/probe/probe_point.h"

/* The kernel takes no longer fetch argument. */
#define FETCH_TEXT_MAX 63

/* The sum of a fetch and an offset is the value, or with `in_memory` its address. */
struct var_location {
	char fetch[FETCH_TEXT_MAX + 1]; /* "" stands for 0 */
	uint64_t offset;
	bool in_memory;
	bool linked; /* the offset is an address in the subject, which moves when that is loaded */
};

struct fetch_context {
	struct probed_object *object;
	struct probe_point *point;
	bool on_return;
	uint64_t address; /* of the breakpoint, which may stand in for the site from elsewhere */
};

/* Each returns NULL, or why it cannot be done, as words to follow the variable's name. */

/* Of `size` bytes at `offset` in the variable. */
const char *location_find(const struct fetch_context *context, Dwarf_Die *variable, uint64_t offset,
			  uint64_t size, struct var_location *location);

/* From a pointer to what it points at. */
const char *location_follow(const struct fetch_context *context, struct var_location *location);

/* Leaves all of the location in its `fetch`. */
const char *location_format(const struct fetch_context *context, struct var_location *location);
