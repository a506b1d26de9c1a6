/*
 * The recording of --baseline is read by a second session, to its end, before anything is shown.
 * For reports only its sums are kept. The screen's queries change, so for it the history is kept,
 * as far as --history reaches. Display thread.
 */
#pragma once

#include "display/text/comparison.h"
#include "live/query/long_report.h"
#include "live/session.h"

#define BASELINE_DROPS_INLINED \
	"Only one side has inlined functions, so they count as the functions that they are in."

/* The baseline's event that a shown one is compared with. */
struct baseline_event {
	const char *path;
	const struct event_info *info;
	bool drop_inlined; /* for the queries of both sides */

	struct history *history; /* for the screen; the rest is for reports */
	const struct table *names;
	const struct table *table; /* for a report on each interval */
	struct call_tree *stacks;  /* for one on the whole run, and for --listen */
};

struct baseline;

/* Without --baseline it succeeds, with NULL. */
bool baseline_open(const struct settings *settings, struct baseline **baseline, GError **error);

/* If the input of `shown` has two sides, opens the earlier one. Otherwise `baseline` stays. */
bool baseline_open_own(const struct session *shown, struct baseline **baseline, GError **error);

/* These three also take NULL. */
void baseline_free(struct baseline *baseline);

/* Finds the baseline's event for each one that is shown, or fails. */
bool baseline_match(struct baseline *baseline, const struct event_info *shown, GError **error);

/* After that, by shown event. */
const struct baseline_event *baseline_get_events(const struct baseline *baseline);

/* A new query may have it load more names. */
struct session *baseline_session(const struct baseline *baseline);

/* Whether --history held less than all of it. */
bool baseline_is_cut(const struct baseline *baseline);
