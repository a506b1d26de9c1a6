/* The outlets of one run, as a part of either display's loop. Display thread. */
#pragma once

#include "live/session.h"

struct exporters;

/* In place of session_start(). If an outlet cannot be had, no session starts. */
struct session *exporters_start_session(const struct settings *settings,
					struct exporters **exporters, GError **error);

/*
 * Stops the session and hands over the rest. Before session_destroy(). False if an outlet failed to
 * finish, which it has told.
 */
bool exporters_close(struct exporters *exporters);

/* To poll for reading; -1 if there is nothing to wait for. */
int exporters_fd(const struct exporters *exporters);

/* Shortens a timeout of poll() to when exporters_serve() is due. */
int exporters_timeout(const struct exporters *exporters, int timeout);

/* After each poll(), and session_update() if that was due. */
void exporters_serve(struct exporters *exporters, bool readable);

/* One line for the screen: the gravest that any has to say, or NULL. */
const char *exporters_status(const struct exporters *exporters);
