/* The catalog is the answer to --list: the events that open here. Main thread. */
#pragma once

#include "config/settings.h"

/* Prints it on standard output. Returns the exit status: success if it has an event. */
int list_events_run(const struct settings *settings, GError **error);
