/* A source is one binary's DWARF, wholly in memory, for source lines and inlined functions. */
#pragma once

#include "symbols/elf/elf_file.h"

struct source;

/* Whether the file has DWARF to make a source of. */
bool source_is_in(const struct elf_file *file);

/*
 * Loader threads. `shared` is the file that dwz moved common parts to, or NULL. Both are cloned.
 * Returns NULL if the DWARF cannot be used.
 */
struct source *source_read(const struct elf_file *file, const struct elf_file *shared);
void source_free(struct source *source);
