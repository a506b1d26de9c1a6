/*
 * A parse is one pprof profile on its way to a document. docs/recording.md has the layout. A bad
 * index or id gives a harmless value and sets `damaged`, so callers check once. One thread at a
 * time.
 */
#pragma once

#include "live/codec/parsed_profile.h"
#include "live/codec/profile.pb-c.h"

#define COLUMN_NONE UINT32_MAX

/* Where an event's numbers are among a sample's values. */
struct event_columns {
	uint32_t samples; /* may be COLUMN_NONE */
	uint32_t weight;
};

struct pprof_parse {
	struct parsed_profile *profile;
	const Pprof__Profile *message;
	const char **texts;
	GArray *columns;     /* struct event_columns, by event */
	uint32_t cpu_column; /* for the event that has CPU time */
	GHashTable *objects; /* by id, to the index plus one; as are the next two */
	GHashTable *frames;
	GHashTable *intervals; /* by label */
	GHashTable *keys;      /* by label, the sort key */
	uint32_t no_frame;     /* for a sample without a stack */
	uint64_t quoted_bytes; /* of strings, each time that one is asked for */
	bool damaged;	       /* some index or id leads nowhere */
};

const char *pprof_parse_text(struct pprof_parse *parse, int64_t index);

/* What one of the tables has under the id. Without it, the profile is damaged and this is 0. */
uint32_t pprof_parse_find(struct pprof_parse *parse, GHashTable *table, uint64_t id);

bool pprof_parse_is_type(struct pprof_parse *parse, size_t column, const char *type,
			 const char *unit);

/* Sets `own` if ktop's comments fit the samples, and then takes events and stretches from them. */
bool pprof_parse_comments(struct pprof_parse *parse, GError **error);

bool pprof_parse_samples(struct pprof_parse *parse, GError **error);

/* The index of the word in one of the tables of live/codec/pprof_keywords.h, or `otherwise`. */
unsigned int pprof_parse_word(const char *const *words, unsigned int count, const char *word,
			      unsigned int otherwise);
