/*
 * Parsers for the two files in which JITs list their code: perf maps and jitdumps. Worker threads.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

#include "config/base/cursor.h"
#include "symbols/runtime/jit_table.h"
#include "symbols/unwind/cfi.h"

/* A parser is shown this much at once, unless the file ends sooner. */
#define JIT_CHUNK_SIZE (64 << 10)

/* A larger unwind table is passed over, and its function is left to frame pointers. */
#define JIT_EH_FRAME_MAX (32 << 10)

/* The parsing of one file, from its start. */
struct jit_parse {
	struct jit_table *table;
	uint64_t offset; /* of the first byte that is still to be parsed */
	uint64_t file_size;
	struct time_span written;    /* when the new bytes were written */
	struct time_span last_write; /* when the file's last byte was written */
	struct time_span lifetime;   /* of the process, so far */
	bool in_long_line;
	bool foreign_clock;
	bool has_cfi;	  /* some function has an unwind table */
	GBytes *eh_frame; /* for the next function */
};

/* Goes back to the start of the file, and frees what is held. */
static inline void jit_parse_rewind(struct jit_parse *parse)
{
	parse->offset = 0;
	parse->in_long_line = false;
	g_clear_pointer(&parse->eh_frame, g_bytes_unref);
}

/* Each parses the whole items in a chunk that begins at `offset`. False if the file is damaged. */
bool perf_map_parse(struct jit_parse *parse, struct cursor chunk);
bool jitdump_parse(struct jit_parse *parse, struct cursor chunk);

/* Any thread. The entry points into the match's table. */
bool jitdump_find_cfi(const struct jit_match *match, uint64_t address, struct cfi_entry *entry);

/* Reads a function's code. Returns its ELF machine, or 0 if the record has changed. */
unsigned int jitdump_copy(int fd, const struct jit_body *body, uint8_t *bytes);

/* The offset at which its record ends. */
uint64_t jitdump_end_of(int fd, const struct jit_body *body);

/*
 * A handle by which annotation reads code back from a jitdump. It borrows the descriptor of the
 * jit_file, so it keeps no mount busy; after that it has only the path. Any thread, but only
 * workers read. All zeros is a process without a jitdump.
 */

struct jitdump_handle {
	char *_Atomic path;
	GMutex lock;
	const int *fd; /* NULL unless it is lent */
	uint64_t device;
	uint64_t inode;
};

void jitdump_handle_lend(struct jitdump_handle *dump, const int *fd, const char *path);
void jitdump_handle_recall(struct jitdump_handle *dump);
void jitdump_handle_clear(struct jitdump_handle *dump);

/* Returns a descriptor of the same inode, or -1. */
int jitdump_handle_open(struct jitdump_handle *dump);
