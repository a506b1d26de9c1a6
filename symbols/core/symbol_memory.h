/*
 * The one bound on the memory that the symbols and the DWARF of all files take together. Whoever
 * reads a file asks here first. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For estimates: a slot in a GHashTable, and what malloc adds to the value. */
#define HASH_ENTRY_BYTES 56

enum symbol_memory_use {
	MEMORY_FOR_NAMES,
	MEMORY_FOR_DWARF, /* it leaves a quarter free, since names matter more than lines */
};

/* There is no bound until this is called. */
void symbol_memory_set_limit(uint64_t bytes);

/*
 * Changes what one holder has, which is 0 at first. It may grow only until it has as much as it
 * leaves to the others, so that no file can take the names of all that come after it. False if
 * `bytes` is more than that; `held` then stays.
 */
bool symbol_memory_resize(uint64_t *held, uint64_t bytes, enum symbol_memory_use use);

void symbol_memory_release(uint64_t *held);
