/*
 * The output is where reports go: standard output, or the file of -o. No write to it sleeps for
 * long, whatever it is and whoever else writes there, and its flags stay as its other users set
 * them. Display thread.
 */
#pragma once

#include "config/settings.h"

struct output;

/* Changes no file yet. A FIFO waits here for its reader. */
struct output *output_open(const struct output_settings *settings, GError **error);
bool output_close(struct output *output, GError **error);

/* Once the run has started: creates or empties a file that is written as the run goes. */
bool output_begin(struct output *output, GError **error);

/* Whether it is a regular file of -o, and so no device, FIFO or descriptor. */
bool output_is_file(const struct output *output);

/*
 * Whether it is a file for a report on the whole run. That goes to output_replace() in place of
 * output_write(), and until then the old file stays.
 */
bool output_is_replaced(const struct output *output);
bool output_replace(struct output *output, const GString *report, GError **error);

/* Opens the path again, to append. On failure the old file stays in use. */
bool output_reopen(struct output *output, GError **error);

/* -1 if nothing goes to output_write(). */
int output_fd(const struct output *output);

/* Whether the file has nothing in it yet. */
bool output_is_fresh(const struct output *output);

/*
 * Returns how many bytes were taken, perhaps none, or -1. The error is G_FILE_ERROR_PIPE if the
 * reader has gone.
 */
ssize_t output_write(struct output *output, const char *bytes, size_t length, GError **error);
