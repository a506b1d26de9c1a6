/* The two formats in which JITs tell of their code. Loader threads. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

#include "config/base/cursor.h"
#include "symbols/runtime/jit_table.h"

/* A parser is shown this much at once, unless the file ends sooner. */
#define JIT_CHUNK_SIZE (64 << 10)

/* The parsing of one file, from its start. */
struct jit_parse {
	struct jit_table *table;
	uint64_t offset; /* of the first byte that is still to be parsed */
	uint64_t file_size;
	struct time_span written;    /* when the new bytes were */
	struct time_span last_write; /* when the file's last byte was */
	struct time_span lifetime;   /* of the process, so far */
	bool in_long_line;
	bool foreign_clock;
};

/* Each takes the whole items in a chunk that begins at `offset`. False if the file is damaged. */
bool perf_map_parse(struct jit_parse *parse, struct cursor chunk);
bool jitdump_parse(struct jit_parse *parse, struct cursor chunk);

/* Reads a body's bytes. Returns their ELF machine, or 0 if the record is not as it was. */
unsigned int jitdump_copy(int fd, const struct jit_body *body, uint8_t *bytes);

/* The offset at which its record ends. */
uint64_t jitdump_end_of(int fd, const struct jit_body *body);

/*
 * A process's jitdump, as its code is read back for annotation. It borrows the descriptor of
 * whoever follows the file, so it keeps no mount busy; afterwards only the path is left. Any
 * thread, but only loaders read. All zeros is a process without a dump.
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

/* A descriptor of the very file, or -1. */
int jitdump_handle_open(struct jitdump_handle *dump);
