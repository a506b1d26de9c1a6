/*
 * A query's filter in words, for a saved or served result: whoever reads that must be told that it
 * is not the whole picture. Any thread.
 */
#pragma once

#include "live/query/filter_matches.h"

/* To be freed and escaped; NULL if nothing is hidden. `search` may be NULL. */
char *filter_describe(const struct query *query, const char *search);

/* Whether any filter is on, be it a part of this one or the kernel's --filter. */
bool filter_can_miss(const struct settings *settings, const struct row_filter *filter);

/*
 * The filters that no sample has matched, and where each was set. To be freed and escaped; NULL if
 * no filter of the settings is to blame.
 */
char *filter_describe_miss(const struct settings *settings, const struct row_filter *filter,
			   const struct filter_matches *matches);
