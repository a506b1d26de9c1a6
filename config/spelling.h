/* Finds the word that a user probably meant. Any thread. */
#pragma once

#include <glib.h>

/* Equal but for case, and for `_` against `-`. */
gboolean spelling_equal(const char *a, const char *b);

/* Whether all of `text` fits a pattern with * and ?. Both may hold any bytes. */
gboolean spelling_matches(const char *pattern, const char *text);

/* `known` ends with NULL. Returns NULL if no word in it is close. */
const char *spelling_nearest(const char *word, const char *const *known);

/* Returns the place of `word` in `known`, or -1 and an error that offers what there is. */
int spelling_choose(const char *word, const char *const *known, GError **error);
