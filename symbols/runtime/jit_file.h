/*
 * Follows one process's perf map or jitdump as it grows, is rewritten or is replaced, and adds what
 * is new to a jit_table. It stays with the first of the two that lists any code. Worker threads,
 * one at a time.
 *
 * A map that was last written before its process started names nothing, but lines appended to it
 * count. A rewrite or a replacement ends all earlier entries. Lines that a rewrite removes between
 * two polls are never read.
 */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "symbols/core/address_space.h"
#include "symbols/runtime/jit_format.h"

/*
 * The process whose map is looked for. This is read once, so that a map can still be found after
 * the process and its container have gone.
 */

struct jit_process {
	pid_t pid;
	pid_t inner_pid; /* in its own namespace; 0 if the process could not be read */
	uid_t real_uid;
	uid_t file_uid;
	uint64_t started_at; /* CLOCK_MONOTONIC */
	int tmp;	     /* its /tmp, or -1 */
};

/* Reads the process that had `pid` at `time`, through its thread `tid`. */
void jit_process_init(struct jit_process *process, pid_t pid, pid_t tid, uint64_t time);
void jit_process_clear(struct jit_process *process);

/* For a process of a recording, whose map must be root's, ours or the recording's owner's. */
void jit_process_init_recorded(struct jit_process *process, pid_t pid, const char *recording);

#define JIT_FINGERPRINT_SIZE 256

/* The first and the last bytes that were parsed. They change if the file is rewritten. */
struct jit_fingerprint {
	uint8_t head[JIT_FINGERPRINT_SIZE];
	uint8_t tail[JIT_FINGERPRINT_SIZE];
};

struct jit_file {
	int fd; /* -1 until one is found */
	bool is_dump;
	bool in_use;  /* it has told of code */
	bool refused; /* for its owner, kind, size or contents */
	struct stat status;
	struct jit_parse parse;
	struct jit_fingerprint fingerprint;
	uint64_t polled_at; /* all that was written before is in the table */
	uint64_t budget;    /* bytes that may be read */
	uint64_t budget_at;
};

void jit_file_init(struct jit_file *file, struct jit_table *table);
void jit_file_clear(struct jit_file *file);

/* From now on follows the dump in `mapping`, if it can be opened. */
void jit_file_take_dump(struct jit_file *file, const struct jit_process *process, pid_t tid,
			const struct mapping *mapping);

/* A file written after `ended_at` belongs to a later process with that pid, and is not read. */
void jit_file_poll(struct jit_file *file, const struct jit_process *process, uint64_t ended_at);

/*
 * In place of polls, for a recording: reads the map as it is now. Nothing tells when its lines were
 * written, so each may have held at any time.
 */
void jit_file_read_once(struct jit_file *file, const struct jit_process *process);

/* Why an address has no name. */
enum name_status jit_file_reason(const struct jit_file *file);
