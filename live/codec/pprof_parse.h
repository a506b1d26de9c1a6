/*
 * What the parts of the pprof parser share. An invalid index or id yields a harmless value and sets
 * `damaged`, which is checked once. One thread at a time.
 */
#pragma once

#include "live/codec/parsed_profile.h"
#include "live/codec/pprof_message.h"

#define COLUMN_NONE UINT32_MAX

/* One byte can refer to a long string, which is then searched or copied. This bounds that work. */
#define QUOTED_BYTES_MAX (UINT64_C(2) << 30)

/* The indexes of an event's numbers among a sample's values. */
struct event_columns {
	uint32_t samples; /* may be COLUMN_NONE */
	uint32_t weight;
};

/* Maps ids to indexes. An id may be any number, but writers count them from 1. */
struct id_table {
	uint32_t *dense; /* by id: the index + 1, or 0 */
	uint32_t dense_count;
	struct index_map sparse;
};

struct pprof_parse {
	struct parsed_profile *profile;
	struct pprof_message message;
	const char **texts;  /* by string index; copied at their first use */
	int64_t *values;     /* of the sample at hand */
	GArray *columns;     /* struct event_columns, by event */
	uint32_t cpu_column; /* of the event that has CPU time */
	struct id_table objects;
	struct id_table functions;
	struct id_table frames;
	struct id_table intervals; /* by the `time` label */
	GHashTable *keys;	   /* label to sort key */
	uint32_t no_frame;	   /* for a sample without a stack */
	uint64_t quoted_bytes;	   /* bytes of strings, counted at each use */
	bool damaged;		   /* some index or id is invalid */
};

const char *pprof_string(struct pprof_parse *parse, int64_t index);

/* INDEX_NONE for an id that the table lacks. */
static inline uint32_t id_table_find(const struct id_table *table, uint64_t id)
{
	return id < table->dense_count ? table->dense[id] - 1 : index_map_find(&table->sparse, id);
}

/* If the id is missing, sets `damaged` and returns 0. */
static inline uint32_t pprof_find_id(struct pprof_parse *parse, const struct id_table *table,
				     uint64_t id)
{
	uint32_t index = id_table_find(table, id);

	if (G_LIKELY(index != INDEX_NONE))
		return index;
	parse->damaged = true;
	return 0;
}

/* Spares the array its copying while it grows by that many. */
static inline void array_reserve(GArray *array, uint32_t more)
{
	g_array_set_size(array, array->len + more);
	g_array_set_size(array, array->len - more);
}

/* An id that comes twice is damage. */
void pprof_add_id(struct pprof_parse *parse, struct id_table *table, uint64_t id, uint32_t index);

/* Whether there is such a column, with that unit and, unless it is NULL, that type. */
bool pprof_has_type(struct pprof_parse *parse, size_t column, const char *type, const char *unit);

/* pprof_foreign.c: what negative values make of the file. */
enum input_sides pprof_find_sides(struct pprof_parse *parse);

/* Makes events of another tool's sample types, and one interval. */
void pprof_describe_foreign(struct pprof_parse *parse);

/*
 * pprof_comments.c: describes the objects. If ktop's comments fit the samples, it also sets
 * `by_ktop`, and takes the events and intervals from them.
 */
bool pprof_parse_comments(struct pprof_parse *parse, GError **error);

/* pprof_samples.c: needs the frames, the events and the intervals. */
bool pprof_parse_samples(struct pprof_parse *parse, GError **error);
