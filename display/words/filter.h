/*
 * A query's filter in words, for a saved or served result: whoever reads that must be told that it
 * is not the whole picture. Any thread.
 */
#pragma once

#include "live/query/query.h"

/* To be freed and escaped; NULL if nothing is hidden. `search` may be NULL. */
char *filter_describe(const struct query *query, const char *search);
