/*
 * What /proc said of one process: its threads and mappings. It replaces the records from before
 * ktop started, or that were lost. A worker reads it, since /proc can block; the collector applies
 * it.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "live/store/process_lifetime.h"
#include "symbols/core/module_set.h"

/* Kernel threads have longer names than the usual 15 bytes. */
struct read_thread {
	int32_t tid;
	char comm[COMM_SIZE];
};

struct read_mapping {
	struct mapped_file file;
	uint64_t end;
	uint64_t offset;
	bool data; /* it is not executable */
};

struct proc_reading {
	int32_t pid;
	int32_t parent_pid;
	char comm[COMM_SIZE]; /* of its main thread, even if that has exited; empty if unread */
	uint64_t began;
	uint64_t ended;
	GArray *threads;  /* the living ones; none if the process has gone */
	GArray *mappings; /* the executable ones, and the others if they were asked for */
};

struct proc_reading *proc_reading_take(int32_t pid, bool with_data);
void proc_reading_free(struct proc_reading *reading);
