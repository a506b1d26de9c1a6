/*
 * A process's jitdump, as its code is read back for annotation. It borrows the descriptor of
 * whoever follows the file, so it keeps no mount busy; afterwards only the path is left. Any
 * thread, but only loaders read. All zeros is a process without a dump.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

struct jit_dump {
	char *_Atomic path;
	GMutex lock;
	const int *fd; /* NULL unless it is lent */
	uint64_t device;
	uint64_t inode;
};

void jit_dump_lend(struct jit_dump *dump, const int *fd, const char *path);
void jit_dump_recall(struct jit_dump *dump);
void jit_dump_clear(struct jit_dump *dump);

/* A descriptor of the very file, or -1. */
int jit_dump_open(struct jit_dump *dump);
