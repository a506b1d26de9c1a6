/*
 * A display shows a session until it is over: on the screen, or as printed reports. It runs on the
 * main thread.
 */
#pragma once

#include "config/settings.h"

/*
 * Prepares the output, starts a session and shows it. Returns the exit status; a failure of ktop's
 * own also sets `error`.
 */
int display_run(const struct settings *settings, GError **error);
