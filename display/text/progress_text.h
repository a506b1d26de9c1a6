/* The words for work that has lasted long enough to be shown. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends them, escaped and cut to about `columns`. False if there is no such work. */
bool progress_text_append(GString *out, int columns);
