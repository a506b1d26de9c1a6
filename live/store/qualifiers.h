/*
 * Tells managed functions of one name apart. Their symbol has no file, so `parse` becomes
 * `parse (a/util.py)` once another file has one, and `<lambda> (app.py:12)` once its own file has
 * another. A name only ever grows. Display thread.
 */
#pragma once

#include "symbols/core/srcline_cache.h"

struct qualifiers {
	GHashTable *groups;   /* by symbol and file */
	GHashTable *claims;   /* the same, by symbol and the end of a path */
	GHashTable *given;    /* functions, by each name that they have had */
	unsigned int version; /* changes whenever a name has */
};

void qualifiers_init(struct qualifiers *all);
void qualifiers_clear(struct qualifiers *all);

/* Forgets all functions. */
void qualifiers_reset(struct qualifiers *all);

/* Its entries, of which a function has at least two. */
size_t qualifiers_count(const struct qualifiers *all);

/* Takes note of a function that has a file, and returns its name as an interned GRefString. */
char *qualifiers_add(struct qualifiers *all, const struct source_frame *source);

/* Replaces a name, an interned GRefString that was right at version `since`, by what it is now. */
void qualifiers_update(struct qualifiers *all, char **name, unsigned int since);
