/*
 * A source is one binary's DWARF, wholly in memory, for source lines and inlined functions. The
 * display asks for addresses and keeps the answers. A loader looks them up, one batch at a time,
 * so the DWARF handle never has two users.
 */
#pragma once

#include "symbols/dwarf/dwarf_index.h"

struct srcline_cache;

/* Whether the file has DWARF to make a source of. */
bool elf_file_has_dwarf(const struct elf_file *file);

/*
 * Loader threads. `shared` is the file that dwz moved common parts to, or NULL. Both are cloned.
 * If the DWARF cannot be used, the result is good only for line_status() and srcline_cache_free().
 */
struct srcline_cache *srcline_cache_read(const struct elf_file *file,
					 const struct elf_file *shared);
void srcline_cache_free(struct srcline_cache *cache);
enum line_status line_status(const struct srcline_cache *cache);
uint64_t srcline_cache_bytes(const struct srcline_cache *cache);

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
