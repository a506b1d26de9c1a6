/* The calls that were inlined into one function, by address. One thread at a time. */
#pragma once

#include "symbols/dwarf/dwarf_file.h"

struct inlined_call {
	uint64_t offset; /* of its DIE */
	bool has_site;
	uint32_t file;
	uint32_t line;
	uint32_t first_span; /* of the calls directly inside it */
	uint32_t spans;
	const void *memo; /* for the caller */
};

struct inlined_calls;

struct inlined_calls *inlined_calls_read(struct dwarf_unit *unit, uint64_t function);
void inlined_calls_free(struct inlined_calls *calls);
uint64_t inlined_calls_memory(const struct inlined_calls *calls);

/* Stands for the function itself. */
struct inlined_call *inlined_calls_root(const struct inlined_calls *calls);

/* The call that was inlined directly into `outer` and holds the address, or NULL. */
struct inlined_call *inlined_calls_find(const struct inlined_calls *calls,
					const struct inlined_call *outer, uint64_t address);
