/* The end of an answer that needs no session and goes to standard output. Main thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if any of it could not be written. `what` names it in the message. */
bool stdout_flush(const char *what, GError **error);
