/*
 * A code key is the part of a row that tells of the code: its object, symbol, line and file, as far
 * as the query sorts by them. A query meets thousands, so they are kept apart from the rest of the
 * row, and small. Display thread.
 */
#pragma once

#include "config/base/index_map.h"
#include "live/query/query.h"

#define CODE_KEY_FIRST SORT_DSO
#define CODE_KEY_VALUES (SORT_SRCFILE + 1 - CODE_KEY_FIRST)

struct code_key {
	const char *values[CODE_KEY_VALUES]; /* interned, or NULL */
	enum frame_kind kind;		     /* of the first frame that had these values */
};

/* The distinct keys, numbered from 0. Start with a zeroed struct. */
struct code_keys {
	struct code_key *all;
	uint32_t count;
	uint32_t room;
	struct index_map by_hash;
};

void code_keys_clear(struct code_keys *keys);

/* INDEX_NONE if the key is not there. */
uint32_t code_keys_find(const struct code_keys *keys, const struct code_key *key);

/* Finds the key, or adds it with references of its own to the values. */
uint32_t code_keys_intern(struct code_keys *keys, const struct code_key *key);

/* As rows_update_names(). */
void code_keys_update_names(struct code_keys *keys, struct qualifiers *qualifiers,
			    unsigned int *version);

/* These two borrow the values. */
struct code_key code_key_of_row(const struct row *row);
struct row row_of_code(const struct code_key *key);
