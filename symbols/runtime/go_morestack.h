/* What go.c finds in a binary for go_morestack.c. A worker makes it, and it never changes. */
#pragma once

#include "symbols/runtime/runtime.h"
#include "symbols/runtime/walker/go.h"

/* Offsets are those of frames. */
struct go_morestack {
	uint64_t start;
	uint64_t size; /* 0 if the function was not found */
	uint64_t schedule_start;
	uint64_t schedule_size;
	struct go_layout layout; /* `m_curg` is 0 if the code is of an unknown shape */
};

/* NULL unless the module is Go's. */
const struct go_morestack *go_morestack_of(const struct module *module);
