/*
 * Batch mode prints reports for logs and pipes. It never reads standard input, and it stops
 * promptly on a signal, even if its reader is stuck. Display thread.
 */
#pragma once

#include "config/settings.h"

/* Returns the exit status, as display_run() does. */
int batch_run(const struct settings *settings, GError **error);
