/*
 * The shelf is this host's finished files in a folder, oldest first. The folder is listed once;
 * from then on files age by a clock that never steps. One thread at a time.
 */
#pragma once

#include "config/settings.h"
#include "live/pprof/file_name.h"

/* How long a file grows. */
#define SHELF_FILE_SECONDS 60

struct shelf {
	int folder; /* borrowed */
	struct keep_limit keep;
	struct file_name name; /* the host's, with the highest serial number so far */
	GQueue files;
	uint64_t bytes;
	int64_t weighed; /* when the sizes were last read */
};

/* Times are seconds: `wall` since 1970, and `now` on CLOCK_BOOTTIME. */
void shelf_load(struct shelf *shelf, int folder, int64_t wall, int64_t now);
void shelf_clear(struct shelf *shelf);

void shelf_add(struct shelf *shelf, const struct file_name *name, uint64_t size, int64_t now);

/* Deletes what is past the limit. `growing` is the size of the file being written, or 0. */
void shelf_prune(struct shelf *shelf, uint64_t growing, int64_t now);
