/* Each function sets a GError and returns false, for the caller to pass on. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A mistake in a flag or a config file: G_OPTION_ERROR, which makes ktop exit with status 2. */
bool option_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An input file whose contents cannot be used: G_FILE_ERROR_INVAL. */
bool format_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A system call that failed with the errno `code`: the matching G_FILE_ERROR. */
bool errno_error(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
