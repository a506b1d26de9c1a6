/*
 * An excerpt is the source lines of one function, in the order of its instructions. It keeps
 * neither DWARF nor whole files. A loader makes it, and it never changes.
 */
#pragma once

#include "symbols/annotate/disassembly.h"
#include "symbols/annotate/source_line.h"
#include "symbols/source/dwarf_index.h"
#include "symbols/source/source_tree.h"

/* Further files have line numbers and no text. A longer line is cut. */
#define EXCERPT_FILES_MAX 256
#define EXCERPT_LINE_BYTES_MAX 256

struct excerpt {
	enum line_gap gap;
	GArray *lines;
	GStringChunk *strings;
	struct {
		unsigned int files;
		const char *first;
	} faults[SOURCE_FAULT_COUNT];
};

/* Keeps one binary's DWARF from one function to the next. Start with zeroes. */
struct excerpt_cache {
	const void *home;
	struct dwarf_index *index;
	enum line_gap gap;
	uint64_t shift; /* from an address in the code to the same in DWARF */
	struct stat binary;
	struct stat dwarf;
};

void excerpt_cache_clear(struct excerpt_cache *cache);

/* `pids` are as for machine_code_read(). The disassembly must outlive the cache. */
struct excerpt *excerpt_read(const struct load_context *context, struct excerpt_cache *cache,
			     const struct disassembly *disassembly, const GArray *pids);
void excerpt_free(struct excerpt *excerpt);
