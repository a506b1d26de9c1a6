/*
 * The output is where reports go: standard output, or the file of -o. No write to it sleeps for
 * long, whatever it is and whoever else writes there, and its flags stay as its other users set
 * them. Display thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct output;

/* Without a path, standard output. A file is truncated. A FIFO waits here for its reader. */
struct output *output_open(const char *path, GError **error);
void output_close(struct output *output);

/* Opens the path again, to append. On failure the old file stays in use. */
bool output_reopen(struct output *output, GError **error);

int output_fd(const struct output *output);

/* Whether nothing has gone to this file yet. */
bool output_is_fresh(const struct output *output);

/*
 * Returns how many bytes were taken, perhaps none, or -1. The error is G_FILE_ERROR_PIPE if the
 * reader has gone.
 */
ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error);
