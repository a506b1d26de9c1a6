/* The formats of a recording's tracepoints, from the tracing data that perf copied. One thread. */
#pragma once

#include <glib.h>

#include "config/base/cursor.h"

/* Adds each format's text to the table, under its tracepoint's id. It stops at any damage. */
void tracing_data_read_formats(GHashTable *by_id, struct cursor *data);
