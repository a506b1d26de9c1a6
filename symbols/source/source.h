/*
 * A source is one binary's DWARF, wholly in memory, for source lines and inlined functions. The
 * display asks for addresses and keeps the answers. A loader looks them up, one batch at a time,
 * so the DWARF handle never has two users.
 */
#pragma once

#include "symbols/source/dwarf_index.h"

struct source;

/* Whether the file has DWARF to make a source of. */
bool source_is_in(const struct elf_file *file);

/*
 * Loader threads. `shared` is the file that dwz moved common parts to, or NULL. Both are cloned.
 * If the DWARF cannot be used, the result is good only for source_gap() and source_free().
 */
struct source *source_read(const struct elf_file *file, const struct elf_file *shared);
void source_free(struct source *source);
enum line_gap source_gap(const struct source *source);
uint64_t source_bytes(const struct source *source);

/* Display thread, like the next four. NULL if the address has yet to be looked up. */
const GArray *source_find(struct source *source, uint64_t address);

/* Takes in a finished batch. The result changes when there are new answers. */
unsigned int source_refresh(struct source *source);

/*
 * What to append to a function's name if another of that name has been met in the answers, or NULL.
 * One that is only ever inlined is in no symbol table. The caller frees the result.
 */
char *source_qualifier(const struct source *source, const struct declaration *declaration);

bool source_is_pending(const struct source *source);

/* If this returns true, a loader must call source_answer_batch(). */
bool source_begin_batch(struct source *source);

void source_answer_batch(struct source *source);
