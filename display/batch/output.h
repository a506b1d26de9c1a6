/*
 * Where reports go: standard output, or the file of -o. A write never blocks for long, whatever the
 * file is and whoever else writes to it, and its O_NONBLOCK flag is left alone. Display thread.
 */
#pragma once

#include "config/settings.h"

struct output;

/*
 * Does not change any file yet. For a FIFO, it blocks until there is a reader. With `at_end`, a
 * file that is not appended to stays as it is until output_end().
 */
struct output *output_open(const struct output_settings *settings, bool at_end, GError **error);
bool output_close(struct output *output, GError **error);

/* Call it once the run has started. Creates or truncates a file that is written as the run goes. */
bool output_begin(struct output *output, GError **error);

/* Call it after the last report, unless the run has failed. */
bool output_end(struct output *output, GError **error);

/* Whether another program reads it as it is written, through a pipe or a socket. */
bool output_is_pipe(const struct output *output);

/*
 * Whether it is a regular file that gets one report on the whole run. Use output_replace() for
 * that, rather than output_write(). The old content stays until then.
 */
bool output_is_replaced(const struct output *output);
bool output_replace(struct output *output, const GString *report, GError **error);

/* Opens the path again, to append. On failure the old file stays in use. */
bool output_reopen(struct output *output, GError **error);

/* The descriptor that output_write() uses, or -1. */
int output_fd(const struct output *output);

/* Whether the file is still empty. */
bool output_is_fresh(const struct output *output);

/*
 * Returns how many bytes were written, perhaps 0, or -1. The error is G_FILE_ERROR_PIPE if the
 * reader has gone.
 */
ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error);

/*
 * Refuses to write to a file that the run reads. Files are compared by inode, so links count too.
 * The error is in the domain G_OPTION_ERROR.
 */
bool output_check_conflicts(const struct settings *settings, GError **error);
