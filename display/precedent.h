/*
 * A precedent is the recording that --baseline names: a second session, played to its end before
 * the first one starts. Reports keep only its sums. The screen, whose questions change, keeps its
 * history, as far as --history reaches. Display thread.
 */
#pragma once

#include "display/words/change.h"

/* The event of the precedent that a shown one is compared with. */
struct counterpart {
	const char *path;
	const struct session_info *info;
	struct history *history;     /* for the screen */
	const struct table *table;   /* for a report on each interval */
	const struct digest *digest; /* for one on the whole run */
};

struct precedent;

/* Without --baseline it succeeds, with NULL. A signal that `signals` brings ends the reading. */
bool precedent_read(const struct settings *settings, int signals, struct precedent **precedent,
		    GError **error);

/* These three also take NULL. */
void precedent_free(struct precedent *precedent);

/* Finds a counterpart for each event that is shown, or fails. */
bool precedent_match(struct precedent *precedent, const struct session_info *shown, GError **error);

/* By shown event. */
const struct counterpart *precedent_counterparts(const struct precedent *precedent);

/* A new question may have it load more names. */
struct session *precedent_session(const struct precedent *precedent);

/* Whether --history held less than all of it. */
bool precedent_is_cut(const struct precedent *precedent);
