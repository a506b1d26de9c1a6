/*
 * The source lines of one function, in the order of its instructions. It keeps neither DWARF nor
 * whole files. A worker makes it, and it never changes.
 */
#pragma once

#include <stddef.h>

#include "config/settings.h"
#include "symbols/disasm/disassembly.h"
#include "symbols/dwarf/dwarf_index.h"
#include "symbols/fs/source_files.h"

/* One line of source. Its strings live as long as the function_source. */
struct source_line {
	size_t instruction; /* the first instruction that came from it */
	const char *path;   /* NULL: DWARF knows no line for these */
	unsigned int number;
	const char *inlined; /* the inlined function that it is in, or NULL */
	const char *text;    /* NULL if it could not be read */
};

/* Further files have line numbers and no text. A longer line is cut. */
#define FUNCTION_SOURCE_FILES_MAX 256
#define FUNCTION_SOURCE_LINE_BYTES_MAX 256

struct function_source {
	enum line_status reason;
	GArray *lines;
	unsigned int first_line; /* of a managed function; 0 if that is unknown */
	GStringChunk *strings;
	struct {
		unsigned int files;
		const char *first;
	} faults[SOURCE_FAULT_COUNT];
};

/* Keeps one binary's DWARF from one function to the next. Start with NULL. */
struct function_source_cache;

void function_source_cache_free(struct function_source_cache *cache);

/* Such a cache must not be kept for long, since an open file pins its file system. Takes NULL. */
bool function_source_cache_holds_file(const struct function_source_cache *cache);

/* `pids` are as for machine_code_read(). */
struct function_source *function_source_read(const struct load_context *context,
					     struct function_source_cache **kept,
					     const struct disassembly *disassembly,
					     const GArray *pids);

/*
 * Every line of the file that a managed function is in, or none if it cannot be shown. `processes`
 * has the struct script_process that ran it, the latest first.
 */
struct function_source *function_source_read_script(const struct settings *settings,
						    const struct code_range *function,
						    const GArray *processes);
void function_source_free(struct function_source *source);
