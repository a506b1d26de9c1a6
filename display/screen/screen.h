/*
 * The interactive display. Its event loop feeds the session's data, keys and signals to a struct
 * ui_state, and draws that on the terminal. Display thread.
 */
#pragma once

#include "config/settings.h"

/* As display_run(). */
int screen_run(const struct settings *settings, GError **error);
