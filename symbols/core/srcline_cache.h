/*
 * Caches the source line and the inlined functions of each sampled address in one binary. The
 * display thread asks for addresses and keeps the results. A worker looks them up in DWARF, one
 * batch at a time, so the index never has two users.
 */
#pragma once

#include <glib.h>

#include "symbols/core/line_status.h"
#include "symbols/core/symtab.h"

/* The strings live as long as the DWARF index. */
struct source_frame {
	/* Mangled, if DWARF has that. NULL for the function that the others are inlined into. */
	const char *name;
	const char *bare_name; /* for C++ that is not mangled */
	uint64_t copy;	       /* an address in an out-of-line copy, or 0 */
	/* NULL if unknown, or if no other can have its name. */
	const struct declaration *declaration;
	const char *file; /* NULL if unknown */
	unsigned int line;
	unsigned int first_line; /* of a managed function, or 0 */
	bool hides_inlined;	 /* the code may be that of a function inlined into this one */
	enum line_status fault;	 /* why the DWARF could not be read for this address */
};

/* The debug information behind a cache. dwarf_index_publish() supplies it. */
struct srcline_reader {
	struct dwarf_index *index;
	uint64_t bytes;
	/* An array of struct source_frame, innermost first, and never empty. */
	GArray *(*look_up)(struct dwarf_index *index, uint64_t address);
	void (*detach)(struct dwarf_index *index); /* NULL unless it keeps a file open */
	void (*free)(struct dwarf_index *index);
};

struct srcline_cache;

/* Takes over the reader's index. */
struct srcline_cache *srcline_cache_new(const struct srcline_reader *reader);
uint64_t srcline_cache_bytes(const struct srcline_cache *cache);
void srcline_cache_free(struct srcline_cache *cache);

/* Display thread, like all but the last. Returns NULL, and queues a lookup, for a new address. */
const GArray *srcline_cache_find(struct srcline_cache *cache, uint64_t address);

/* Takes in a finished batch. The return value changes when there are new results. */
unsigned int srcline_cache_refresh(struct srcline_cache *cache);

/*
 * The qualifier for a function if the results have another function of that name, or NULL. A
 * function that is always inlined is in no symbol table. The caller frees the result.
 */
char *srcline_cache_qualifier(const struct srcline_cache *cache,
			      const struct declaration *declaration);

bool srcline_cache_is_pending(const struct srcline_cache *cache);

/* Whether its DWARF is read from a file that stays open. */
bool srcline_cache_holds_file(const struct srcline_cache *cache);

/* Has the next batch close that file, once no process has mapped it for a while. */
void srcline_cache_note_mapped(struct srcline_cache *cache, bool is_mapped, uint64_t now);

/* If this returns true, a worker must call srcline_cache_run_batch(). */
bool srcline_cache_begin_batch(struct srcline_cache *cache);

void srcline_cache_run_batch(struct srcline_cache *cache);
