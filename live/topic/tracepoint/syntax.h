/*
 * The part of C that a tracepoint's print statement may be in. libtraceevent's parser crashes on
 * much that is outside it, and a recording can hold any text. Any thread.
 */
#pragma once

#include <stdbool.h>

/* Whether the text is expressions with commas between them. */
bool syntax_is_sound(const char *arguments);
