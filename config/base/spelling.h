/* Compares words loosely, and finds the one that a user probably meant. Any thread. */
#pragma once

#include <glib.h>

/* Equal but for case, and for `_` against `-`. */
gboolean spelling_equal(const char *a, const char *b);

/* Whether all of `text` fits a pattern with * and ?. Both may hold any bytes. */
gboolean spelling_matches(const char *pattern, const char *text);

/* The first match of a regular expression, or NULL. `text` must outlive it. */
GMatchInfo *spelling_match_regex(const char *pattern, const char *text);

/* `known` ends with NULL. Returns the place of `word` in it, or -1. */
int spelling_find(const char *word, const char *const *known);

/* Returns NULL if no known word is close. */
const char *spelling_nearest(const char *word, const char *const *known);

/* As spelling_find(), with an error that offers what there is. */
int spelling_choose(const char *word, const char *const *known, GError **error);
