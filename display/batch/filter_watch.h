/* Tells once, on standard error, of a filter that has matched nothing in a run. Main thread. */
#pragma once

#include "live/query/answers/filter_matches.h"
#include "live/session.h"

/* Starts as all zeroes. */
struct filter_watch {
	struct filter_matches matches; /* of all events */
	uint64_t span;
	bool told;
};

void filter_watch_add(struct filter_watch *watch, struct session *session,
		      const struct interval *interval);

/* While the run goes on, it gives the filter some time, and waits for names that are loading. */
void filter_watch_tell(struct filter_watch *watch, struct session *session, bool ended);
