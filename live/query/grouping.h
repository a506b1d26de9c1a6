/* A grouping is a scan that sorts frames into rows by the query's keys. Display thread. */
#pragma once

#include "live/query/scan.h"

/* For a frame that the filter hides, or that a closed grouping has no row for. */
#define ROW_NONE (INDEX_NONE - 1)

struct grouping {
	struct scan scan;
	GPtrArray *rows;     /* struct row */
	GHashTable *indexes; /* by row */
	bool closed;	     /* it makes no rows of its own */
	uint64_t task_mask;
	uint64_t cpu_mask;
};

void grouping_init(struct grouping *grouping, const struct query *query, struct totals *totals);

/* Frees the rows, but leaves their values to whoever has copied them. */
void grouping_clear(struct grouping *grouping);

/* Copies the row, without taking references to its values. */
uint32_t grouping_add(struct grouping *grouping, const struct row *row);

uint32_t grouping_find_row(struct grouping *grouping, const struct entry *entry,
			   const struct place *place);

static inline uint32_t grouping_row(struct grouping *grouping, const struct entry *entry,
				    const struct place *place)
{
	uint64_t key = place->index | (entry->task & grouping->task_mask) << 32 |
		       (entry->cpu & grouping->cpu_mask) << 48;
	uint32_t *row = index_map_at(&grouping->scan.memo, key);

	if (*row == INDEX_NONE)
		*row = grouping_find_row(grouping, entry, place);
	return *row;
}

void row_release_values(const struct row *row);
