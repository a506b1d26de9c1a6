/*
 * Finds which parts of a filter have matched any sample, so that an empty report can name the part
 * that hides everything. It ignores the zoom. Display thread.
 */
#pragma once

#include "live/query/query.h"

/* Starts as all zeroes. Once `whole` is set, the other members are no longer kept up. */
struct filter_matches {
	bool whole;	    /* one sample has matched all parts */
	bool has_samples;   /* there was something to match */
	unsigned int parts; /* a bit for each enum filter_part that matched, or is off */
};

/* Adds the query's range. If the query has children, a sample's callers can match too. */
void filter_matches_add(struct filter_matches *matches, struct history *history,
			const struct query *query);
