/*
 * Shows waits in a run that began without them. A key only leaves a request in the ui_state. The
 * screen then starts a wait session, and puts a ui_state for it in front until the user goes back.
 * Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"
#include "live/session.h"

enum waits_scope {
	WAITS_OF_SELECTED,
	WAITS_OF_VIEW,
};

/* Asks for the waits of the row's task, or with NULL of the whole view. */
void waits_mode_show(struct ui_state *ui, const struct row *row);

/* For a key: the same, or goes back if they are shown already. */
void waits_mode_toggle(struct ui_state *ui, int scope);

/*
 * Starts what `ui` has asked for, and returns the ui_state for the new session. After a failure
 * it returns NULL, and `ui` says why.
 */
struct ui_state *waits_mode_start(struct ui_state *ui, const struct session *running,
				  struct session **started);
