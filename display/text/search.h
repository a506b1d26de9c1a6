/* A search is the text that the user types after `/`. It matches part of a name. Any thread. */
#pragma once

#include "live/query/query.h"

/* `wanted` has been through g_utf8_casefold(). An empty one matches everything. */
bool search_matches(const char *name, const char *wanted);

/* Whether it matches any of the row's values. */
bool search_matches_row(const struct row *row, const char *wanted);

/* Whether it matches the symbol or the object. For call_tree_sum(). */
bool search_matches_location(const struct location *location, const void *wanted);
