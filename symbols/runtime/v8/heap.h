/*
 * The heap of a running node, which all of its threads' isolates are part of. The collector of V8
 * moves and frees objects while they are read, so each step checks the type of what it finds.
 * Worker threads, one at a time.
 */
#pragma once

#include "symbols/runtime/process_memory.h"
#include "symbols/runtime/v8/layout.h"

struct v8_heap {
	struct v8_layout layout;
	struct process_memory *memory;
	GHashTable *scripts; /* the line tables of those that were read last */
	size_t script_bytes;
};

/* Borrows `memory`, which the caller may replace between calls. */
struct v8_heap *v8_heap_new(const struct v8_layout *layout, struct process_memory *memory);
void v8_heap_free(struct v8_heap *heap);
