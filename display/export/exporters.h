/* Runs all exporters from the poll loop of the screen or of batch mode. Display thread. */
#pragma once

#include "live/session.h"

struct exporters;

/* Use it in place of session_start(). If an exporter fails to open, no session starts. */
struct session *exporters_start_session(const struct settings *settings,
					struct exporters **exporters, GError **error);

/*
 * Stops the session and exports the remaining slices. Call it before session_destroy(). Returns
 * false if an exporter failed to finish; that one has printed a message.
 */
bool exporters_close(struct exporters *exporters);

/* To poll for reading; -1 if there is nothing to wait for. */
int exporters_fd(const struct exporters *exporters);

/* Shortens a timeout of poll() to when exporters_serve() is due. */
int exporters_timeout(const struct exporters *exporters, int timeout);

/* Call it after each poll(), and after session_update() if that was due. */
void exporters_serve(struct exporters *exporters, bool readable);

/* The most serious status line of any exporter, or NULL. */
const char *exporters_status(const struct exporters *exporters);
