/*
 * The file of -o. Opening it changes nothing on the disk, so a run that fails to start costs no
 * file. Errors are bare reasons. Display thread.
 */
#pragma once

#include <sys/stat.h>

#include "display/export/safe_path.h"

struct output_file {
	const char *path;
	bool append;
	struct resolved_path place;
	int fd; /* -1 while there is no such file */
	struct stat status;
	bool is_stream;	   /* a device, a FIFO or an open descriptor: written in place, as it is */
	bool is_untrusted; /* another user may have put it there, to read what is written into it */
};

/* Fails if the file could not be written later. With `wait`, a FIFO waits here for its reader. */
struct output_file *output_file_open(const char *path, bool append, bool wait, GError **error);

/* False if closing reveals that a write was lost. */
bool output_file_close(struct output_file *file, GError **error);

/* Makes `fd` ready for reports: the file is created if it is missing, and emptied or added to. */
bool output_file_begin(struct output_file *file, GError **error);

/*
 * In place of output_file_begin(), for no stream. The path has the old content or all of the new,
 * unless a rename is impossible there.
 */
bool output_file_replace(struct output_file *file, const char *bytes, size_t length,
			 GError **error);
