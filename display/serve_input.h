/* --input with --listen: reads a recording, and serves it until a signal comes. */
#pragma once

#include "config/settings.h"

/* Returns the exit status. */
int serve_input_run(const struct settings *settings, GError **error);
