/* Ends the output of --check, --list and --dry-run, which need no session. Main thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if any of it could not be written. `what` names it in the message. */
bool stdout_flush(const char *what, GError **error);
