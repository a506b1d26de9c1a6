/*
 * The heap of a running node, which all of its threads' isolates are part of. The collector of V8
 * moves and frees objects while they are read, so each step checks the type of what it finds.
 * Objects go by their tagged addresses. Worker threads, one at a time.
 */
#pragma once

#include "symbols/runtime/process_memory.h"
#include "symbols/runtime/v8/layout.h"

#define V8_TAG 1
#define V8_WORD 8
#define V8_NO_TYPE (-1)
#define V8_KNOWN_MAPS 256

/* In arrays. */
#define V8_LENGTH 8
#define V8_ELEMENTS 16

struct v8_heap {
	const struct v8_layout *layout;
	struct process_memory *memory;
	GHashTable *scripts; /* those that were read last, by address */
	size_t script_bytes;
	struct {
		uint64_t address;
		int type;
	} maps[V8_KNOWN_MAPS];
};

/* Borrows both. The caller may replace `memory` between calls. */
struct v8_heap *v8_heap_new(const struct v8_layout *layout, struct process_memory *memory);
void v8_heap_free(struct v8_heap *heap);

static inline bool v8_is_object(uint64_t word)
{
	return word % V8_WORD == V8_TAG && word >> 16 && !(word >> 56);
}

/* The value of a small integer. */
static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

/* 0 if it cannot be read. */
uint64_t v8_field(struct v8_heap *heap, uint64_t object, int64_t offset);

static inline uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index)
{
	return v8_field(heap, array, V8_ELEMENTS + (int64_t)index * V8_WORD);
}

/* The instance type of the objects that have this map, or V8_NO_TYPE. */
int v8_map_type(struct v8_heap *heap, uint64_t map);

/* False for a type that the version lacks. */
bool v8_is(struct v8_heap *heap, uint64_t object, int32_t type);

/* How many elements it has, if it is any kind of array of objects; else 0. */
uint32_t v8_array_length(struct v8_heap *heap, uint64_t array);

/* NULL if they are too many, or cannot be read. */
GBytes *v8_copy(struct v8_heap *heap, uint64_t address, uint32_t size);

/* The contents of a byte array. NULL for anything else, and for one that is too large. */
GBytes *v8_bytes(struct v8_heap *heap, uint64_t array);

bool v8_is_string(struct v8_heap *heap, uint64_t object);

/* Gets the next characters of a string, which are Latin-1 if `width` is 1, and else UTF-16. */
typedef void v8_string_visitor(void *context, const void *characters, size_t count,
			       unsigned int width);

/* False unless it is a string of at most `length_max` characters, and all of it was visited. */
bool v8_string_visit(struct v8_heap *heap, uint64_t string, uint32_t length_max,
		     v8_string_visitor *visit, void *context);

/* As UTF-8, or NULL. */
char *v8_string(struct v8_heap *heap, uint64_t string, uint32_t length_max);
