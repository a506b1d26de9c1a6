/* Wrapping breaks a sentence into lines for the screen. Any thread. */
#pragma once

#include <glib.h>

/* Adds the lines, escaped already, for the array to free. */
void wrap_text(GPtrArray *lines, int width, const char *text);
