/*
 * A source is one binary's DWARF, wholly in memory, for source lines and inlined functions. The
 * display asks for addresses and keeps the answers. A loader looks them up, one batch at a time,
 * so the DWARF handle never has two users.
 */
#pragma once

#include <glib.h>

#include "symbols/core/symtab.h"

/* The strings live with the index. */
struct source_frame {
	/* Mangled, if DWARF has that. NULL for the function that the others are inlined into. */
	const char *name;
	const char *bare_name; /* for C++ that is not mangled */
	uint64_t copy;	       /* an address in an out-of-line copy, or 0 */
	const struct declaration
		*declaration; /* NULL if unknown, or if no other can have its name */
	const char *file;     /* NULL if unknown */
	unsigned int line;
};

/* The debug information behind a cache. dwarf_index_publish() supplies it. */
struct srcline_reader {
	struct dwarf_index *index;
	uint64_t bytes;
	/* An array of struct source_frame, innermost first, and never empty. */
	GArray *(*look_up)(struct dwarf_index *index, uint64_t address);
	void (*free)(struct dwarf_index *index);
};

struct srcline_cache;

/* Takes over the reader's index. */
struct srcline_cache *srcline_cache_new(const struct srcline_reader *reader);
uint64_t srcline_cache_bytes(const struct srcline_cache *cache);
void srcline_cache_free(struct srcline_cache *cache);

/* Display thread, like the next four. NULL if the address has yet to be looked up. */
const GArray *srcline_cache_find(struct srcline_cache *cache, uint64_t address);

/* Takes in a finished batch. The result changes when there are new answers. */
unsigned int srcline_cache_refresh(struct srcline_cache *cache);

/*
 * What to append to a function's name if another of that name has been met in the answers, or NULL.
 * One that is only ever inlined is in no symbol table. The caller frees the result.
 */
char *srcline_cache_qualifier(const struct srcline_cache *cache,
			      const struct declaration *declaration);

bool srcline_cache_is_pending(const struct srcline_cache *cache);

/* If this returns true, a loader must call srcline_cache_run_batch(). */
bool srcline_cache_begin_batch(struct srcline_cache *cache);

void srcline_cache_run_batch(struct srcline_cache *cache);
