/* Tells once, on standard error, of a filter that has matched nothing in a run. Main thread. */
#pragma once

#include "live/query/filter_matches.h"
#include "live/session.h"

/* Starts as all zeroes. */
struct unmatched_filter {
	struct filter_matches matches; /* of all events */
	uint64_t span;
	bool told;
};

void unmatched_filter_add(struct unmatched_filter *watch, struct session *session,
			  const struct interval *interval);

/* While the run goes on, it gives the filter some time, and waits for names that are loading. */
void unmatched_filter_tell(struct unmatched_filter *watch, struct session *session, bool ended);
