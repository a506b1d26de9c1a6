/*
 * A process's jitdump, as its code is read back for annotation. It borrows the descriptor of
 * whoever follows the file, so it keeps no mount busy; afterwards only the path is left. Any
 * thread, but only loaders read. All zeros is a process without a dump.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

struct dump_handle {
	char *_Atomic path;
	GMutex lock;
	const int *fd; /* NULL unless it is lent */
	uint64_t device;
	uint64_t inode;
};

void dump_handle_lend(struct dump_handle *dump, const int *fd, const char *path);
void dump_handle_recall(struct dump_handle *dump);
void dump_handle_clear(struct dump_handle *dump);

/* A descriptor of the very file, or -1. */
int dump_handle_open(struct dump_handle *dump);
