/*
 * Batch is the display for logs and pipes: it prints reports, never reads standard input, and
 * ends at once when told to, whatever its reader does. Display thread.
 */
#pragma once

#include "config/settings.h"

/* As display_run(). */
int batch_run(const struct settings *settings, GError **error);
