/* The outlets of one run, as a part of either display's loop. Display thread. */
#pragma once

#include "live/session.h"

struct outlets;

/* In place of session_start(). If an outlet cannot be had, no session starts. */
struct session *outlets_start_session(const struct settings *settings, struct outlets **outlets,
				      GError **error);

/*
 * Stops the session and hands over the rest. Before session_destroy(). False if an outlet failed to
 * finish, which it has told.
 */
bool outlets_close(struct outlets *outlets);

/* To poll for reading; -1 if there is nothing to wait for. */
int outlets_fd(const struct outlets *outlets);

/* Shortens a timeout of poll() to when outlets_serve() is due. */
int outlets_timeout(const struct outlets *outlets, int timeout);

/* After each poll(), and session_update() if that was due. */
void outlets_serve(struct outlets *outlets, bool readable);

/* One line for the screen: the gravest that any has to say, or NULL. */
const char *outlets_remark(const struct outlets *outlets);
