/*
 * A precedent is the recording that --baseline names: a second session, played to its end before
 * the first one starts. Reports keep only its sums. The screen, whose questions change, keeps its
 * history, as far as --history reaches. Display thread.
 */
#pragma once

#include "display/text/change.h"
#include "live/query/long_report.h"

/* The event of the precedent that a shown one is compared with. */
struct baseline_event {
	const char *path;
	const struct event_info *info;
	struct history *history;   /* for the screen */
	const struct table *table; /* for a report on each interval */
	struct call_tree *stacks;  /* for one on the whole run */
};

struct baseline;

/* Without --baseline it succeeds, with NULL. A signal that `signals` brings ends the reading. */
bool baseline_read(const struct settings *settings, int signals, struct baseline **baseline,
		   GError **error);

/* These three also take NULL. */
void baseline_free(struct baseline *baseline);

/* Finds a counterpart for each event that is shown, or fails. */
bool baseline_match(struct baseline *baseline, const struct event_info *shown, GError **error);

/* By shown event. */
const struct baseline_event *baseline_get_events(const struct baseline *baseline);

/* A new question may have it load more names. */
struct session *baseline_session(const struct baseline *baseline);

/* Whether --history held less than all of it. */
bool baseline_is_cut(const struct baseline *baseline);
