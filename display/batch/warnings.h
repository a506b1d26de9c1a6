/*
 * Warns once, by g_message(), of each problem that affects enough samples, such as missing names or
 * broken stacks. It judges in rounds of 1000 samples, so a problem that starts after weeks shows as
 * quickly as one at the start. Display thread.
 */
#pragma once

#include "live/query/filter_matches.h"
#include "live/session.h"

struct warnings;

/* A warning is printed only once among all that are linked by `shared_with`, which may be NULL. */
struct warnings *warnings_new(const struct event_info *info, const struct warnings *shared_with);
void warnings_free(struct warnings *warnings);

void warnings_add(struct warnings *warnings, struct history *history, const struct query *query);

/* The problems of all rounds, for a report on the whole run. For diagnostics_free(). */
struct diagnostics *warnings_sum_up(const struct warnings *warnings);

/* Whether the round has enough samples. The last round of a run may have fewer. */
bool warnings_is_ready(const struct warnings *warnings);

/* Prints the round's warnings, and starts the next round. */
void warnings_tell(struct warnings *warnings);

/* After the last warnings_tell(): says how much idle waiting the whole run has hidden. */
void warnings_tell_idle(const struct warnings *warnings);

/* Warns once of a filter that has matched no sample in a run. Initialise it to zero. */
struct unmatched_filter {
	struct filter_matches matches; /* of all events */
	uint64_t span;
	bool told;
};

void unmatched_filter_add(struct unmatched_filter *state, struct session *session,
			  const struct interval *interval);

/* Unless the run has `ended`, it first waits for 2 s of samples whose names have been loaded. */
void unmatched_filter_tell(struct unmatched_filter *state, struct session *session, bool ended);
