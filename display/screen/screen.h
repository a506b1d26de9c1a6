/*
 * The screen is the interactive display. Its loop joins the session, the keyboard and signals to
 * a scene, and the scene to the terminal. Display thread.
 */
#pragma once

#include "config/settings.h"

/* As display_run(). */
int screen_run(const struct settings *settings, GError **error);
