/*
 * A grouping is a scan that sorts frames into rows by the query's keys. A row is a pair: a group,
 * which is the values of the keys on the task, the CPU and the event, and a code key, which is the
 * values of those on the code. Each is found by its names once, and by index after that. Display
 * thread.
 */
#pragma once

#include "live/query/code_keys.h"
#include "live/query/history_scan.h"

/* For a frame that the filter hides, or that a closed grouping has no row for. */
#define ROW_NONE (INDEX_NONE - 1)

struct group_cell {
	uint32_t group;
	uint32_t code_key;
	uint64_t samples;
	uint64_t self;
	uint64_t cpu_time;
	uint64_t children;
};

/* Most code runs in one group only. A dense array finds that row without a cache miss. */
struct first_row {
	uint32_t group; /* plus one; 0 until the code key has a row */
	uint32_t row;
};

struct grouping {
	struct scan scan;
	bool closed;			 /* it makes no rows of its own */
	unsigned int qualifiers_version; /* that its rows' names are of; UINT_MAX before a scan */
	uint32_t task_mask;
	uint32_t cpu_mask;
	uint32_t payload_mask;
	uint32_t code_mask; /* a bit for each sort key on the code */
	char *unknown;	    /* interned */
	void *context;	    /* for the visitor of grouping_run_again() */
	GPtrArray *groups;  /* each a struct row */
	GHashTable *group_indexes;
	struct code_keys code_keys;
	GArray *cells;		    /* by row */
	struct index_map rows;	    /* by group and code key, all but those below */
	GArray *first_rows;	    /* by code key */
	GArray *location_code_keys; /* for this scan, by location: its code key plus one, or 0 */
};

/* Whether the key tells of the code, as the symbol does, rather than of the task or the event. */
bool grouping_key_is_of_code(enum sort_key key);

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals);
void grouping_clear(struct grouping *grouping);

/* Scans the range that the query has now. Rows stay from one run to the next. */
void grouping_run(struct grouping *grouping, struct history *history);

/*
 * Makes another scan, with the same keys and filter. The history must be as it was in the last run,
 * so that no location has to be looked up again.
 */
void grouping_run_again(struct grouping *grouping, struct history *history,
			const struct scan *scan);

/* Likewise visits the timed calls that are under way at the end of the range. */
void grouping_run_under_way(struct grouping *grouping, struct history *history,
			    void (*visit)(struct scan *scan, const struct entry *entry));

/* Makes the row that has these values, and returns it. */
uint32_t grouping_add(struct grouping *grouping, const struct row *values);

/* The row that has these values, or ROW_NONE. */
uint32_t grouping_find(const struct grouping *grouping, const struct row *values);

/* The values are borrowed from the grouping. */
struct row grouping_describe(const struct grouping *grouping, uint32_t row);

/* The slow paths of the three that follow. */
uint32_t grouping_find_group(struct grouping *grouping, const struct entry *entry);
uint32_t grouping_find_code_key(struct grouping *grouping, const struct location *location);
uint32_t grouping_find_row(struct grouping *grouping, uint32_t group, uint32_t code_key);

static inline uint32_t grouping_group(struct grouping *grouping, const struct entry *entry)
{
	uint64_t key = (uint64_t)(entry->payload & grouping->payload_mask) << 32 |
		       (entry->task & grouping->task_mask) << 16 |
		       (entry->cpu & grouping->cpu_mask);
	uint32_t *group = index_map_at(&grouping->scan.memo, key);

	if (*group == INDEX_NONE)
		*group = grouping_find_group(grouping, entry);
	return *group;
}

/* By the index of a location, which is not looked at once its code key is known. */
static inline uint32_t grouping_code_key_at(struct grouping *grouping, uint32_t location)
{
	const GArray *known = grouping->location_code_keys;

	if (location < known->len && g_array_index(known, uint32_t, location))
		return g_array_index(known, uint32_t, location) - 1;
	return grouping_find_code_key(
		grouping, symbol_cache_location(grouping->scan.symbols->cache, location));
}

static inline uint32_t grouping_code_key(struct grouping *grouping, const struct location *location)
{
	return grouping_code_key_at(grouping, location->index);
}

static inline uint32_t grouping_row(struct grouping *grouping, uint32_t group, uint32_t code_key)
{
	const struct first_row *firsts = (const struct first_row *)grouping->first_rows->data;

	if (code_key == ROW_NONE || group == ROW_NONE)
		return ROW_NONE;
	if (code_key < grouping->first_rows->len && firsts[code_key].group == group + 1)
		return firsts[code_key].row;
	return grouping_find_row(grouping, group, code_key);
}

/* The row of the entry's innermost frame. */
static inline uint32_t grouping_row_of(struct grouping *grouping, const struct entry *entry)
{
	uint32_t code_key = grouping_code_key_at(
		grouping, node_location_index(grouping->scan.symbols, entry->stack));

	return grouping_row(grouping, grouping_group(grouping, entry), code_key);
}

static inline struct group_cell *grouping_cell(const struct grouping *grouping, uint32_t row)
{
	return &g_array_index(grouping->cells, struct group_cell, row);
}
