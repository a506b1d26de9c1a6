/* Reads /proc/PID/maps line by line. That can block. Any thread but the collector. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum maps_choice {
	MAPS_CODE,
	MAPS_ALL,
};

struct maps_line {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	bool executable;
	const char *path; /* "" if it has none; valid until the next line */
};

struct maps;

/* These never fail: a task that has gone, or belongs to another user, has no lines. */
struct maps *maps_open(pid_t task, enum maps_choice choice);
struct maps *maps_open_in(const char *task_folder, enum maps_choice choice);
void maps_close(struct maps *maps);

bool maps_next(struct maps *maps, struct maps_line *line);
