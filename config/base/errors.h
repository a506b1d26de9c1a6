/* The error for an input whose contents cannot be used. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets a G_FILE_ERROR_INVAL and returns false. */
bool format_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
