/*
 * The owner is the process whose map is looked for. What is needed of it is learnt once, so that a
 * map can still be found when the process and its container have gone. Loader threads.
 */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "symbols/core/address_space.h"

struct jit_process {
	pid_t pid;
	pid_t inner_pid; /* in its own namespace; 0 if the process could not be read */
	uid_t real_uid;
	uid_t file_uid;
	uint64_t started_at; /* CLOCK_MONOTONIC */
	int tmp;	     /* its /tmp, or -1 */
};

/* Learns of the process that had `pid` at `time`, through its thread `tid`. */
void jit_process_init(struct jit_process *process, pid_t pid, pid_t tid, uint64_t time);
void jit_process_clear(struct jit_process *process);

/*
 * Both return a descriptor, or -1 with errno set to EPERM if there is a file that is not to be
 * trusted. With EEXIST, the map is still the `current` one.
 */
int jit_process_open_map(const struct jit_process *process, const struct stat *current);
int jit_process_open_dump(const struct jit_process *process, pid_t tid,
			  const struct mapping *mapping);

/* When a file was last written, on CLOCK_MONOTONIC; in truth up to jit_mtime_slack() later. */
uint64_t jit_mtime(const struct stat *status);
uint64_t jit_mtime_slack(const struct stat *status);

/* Whether an earlier process with the same pid left the file. */
bool jit_process_is_newer_than(const struct jit_process *process, const struct stat *status);
