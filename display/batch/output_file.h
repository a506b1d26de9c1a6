/*
 * The file of -o. Opening it changes nothing on disk, so a run that fails to start destroys no
 * file. An error has only the reason, without the file's name. Display thread.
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
	bool is_stream;	   /* a device, a FIFO or an open descriptor; never replaced */
	bool is_untrusted; /* another user may have put it there, to read the report */
	bool is_final;	   /* what replaces it now is the whole output */
};

/* Fails if the file could not be written later. With `wait`, a FIFO waits here for its reader. */
struct output_file *output_file_open(const char *path, bool append, bool wait, GError **error);

/* Returns false if close() reveals that a write was lost. */
bool output_file_close(struct output_file *file, GError **error);

/* Makes `fd` ready for reports: the file is created if it is missing, and emptied or added to. */
bool output_file_begin(struct output_file *file, GError **error);

/* A file without a name, to read and write, beside this one if possible. Or -1 and errno. */
int output_file_open_spool(const struct output_file *file);

/*
 * For a regular file, in place of output_file_begin(). The path has either the old content or all
 * of the new, unless rename() is impossible there.
 */
bool output_file_replace(struct output_file *file, const char *bytes, size_t length,
			 GError **error);
