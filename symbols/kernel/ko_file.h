/* Reads a loaded module's functions from its .ko file. Worker threads. */
#pragma once

#include "config/settings.h"
#include "symbols/core/symtab.h"
#include "symbols/elf/elf_file.h"

/* A larger file, compressed or not, is skipped. */
#define KO_BYTES_MAX (256 << 20)

/*
 * The symbols are at their present addresses, all in [*start, *end). NULL if no file has the
 * module's build id, or if the kernel hides where its sections are.
 */
struct symtab *ko_file_read(const struct symbol_settings *settings, const char *module,
			    uint64_t *start, uint64_t *end);

/* The module's file, unpacked, if one has this build id. The caller frees `path`. */
struct elf_file *ko_file_open(const struct symbol_settings *settings, const char *module,
			      const char *id, char **path);
