#include "display/text/search.h"

#include <string.h>

bool search_matches(const char *name, const char *wanted)
{
	g_autofree char *valid = NULL;
	g_autofree char *folded = NULL;

	if (g_str_is_ascii(name))
		return strcasestr(name, wanted);
	valid = g_utf8_make_valid(name, -1);
	folded = g_utf8_casefold(valid, -1);
	return strstr(folded, wanted);
}

bool search_matches_row(const struct row *row, const char *wanted)
{
	for (int key = 0; *wanted && key < SORT_KEY_COUNT; key++) {
		if (row->values[key] && search_matches(row->values[key], wanted))
			return true;
	}
	return !*wanted;
}

bool search_matches_location(const struct location *location, const void *wanted)
{
	return search_matches(location->symbol, wanted) ||
	       (location->dso && search_matches(location->dso, wanted));
}
