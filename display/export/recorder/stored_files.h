/*
 * The list of this machine's finished files in a recording folder, oldest first. The folder is read
 * once; from then on, files age by CLOCK_BOOTTIME, which never steps. One thread at a time.
 */
#pragma once

#include "config/settings.h"
#include "live/codec/recording_file_name.h"

/* A new file is started after this long. */
#define RECORDING_FILE_SECONDS 60

struct stored_files_sum {
	unsigned int files;
	uint64_t bytes;
	int64_t last;	   /* the start of the last one, in seconds since 1970 */
	GHashTable *hosts; /* or NULL if they are not wanted */
};

struct stored_files {
	int folder;		  /* borrowed */
	GPtrArray *earlier_hosts; /* borrowed: this machine's other names; or NULL */
	struct keep_limit keep;	  /* with neither limit, nothing is deleted */
	struct file_name name;	  /* this host, and the highest serial number so far */
	GQueue files;
	uint64_t bytes;
	int64_t sizes_read_at; /* when the sizes were last read */
	struct stored_files_sum deleted;

	/* As of stored_files_load(). */
	struct stored_files_sum renamed; /* files under earlier host names */
	struct stored_files_sum foreign; /* files of other hosts and users; not in the list */
};

/* Times are seconds: `wall` since 1970, and `now` on CLOCK_BOOTTIME. */
void stored_files_load(struct stored_files *stored, int folder, int64_t wall, int64_t now);
void stored_files_clear(struct stored_files *stored);

void stored_files_add(struct stored_files *stored, const struct file_name *name, uint64_t size,
		      int64_t now);

/* Call it once the wall clock is trusted: files of earlier runs are as old as their names say. */
void stored_files_age_by_names(struct stored_files *stored, int64_t wall, int64_t now);

/* The files that stored_files_age_by_names() would make too old to keep. */
struct stored_files_sum stored_files_sum_overdue(const struct stored_files *stored, int64_t wall);

/* Deletes what is past the limit. `growing` is the size of the file being written, or 0. */
void stored_files_prune(struct stored_files *stored, uint64_t growing, int64_t now);
