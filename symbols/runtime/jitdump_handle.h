/*
 * A process's jitdump, as its code is read back for annotation. It borrows the descriptor of
 * whoever follows the file, so it keeps no mount busy; afterwards only the path is left. Any
 * thread, but only loaders read. All zeros is a process without a dump.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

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
