/*
 * A row counter adds up each row's self and children, over any number of scans. Display thread.
 *
 * An epoch that lies wholly in the range keeps its subtotal. That serves the next query of the same
 * kind, also if it groups the same code by fewer keys.
 */
#pragma once

#include "live/query/row_grouping.h"

struct row_counter {
	struct grouping grouping;
	struct totals totals;
	struct epoch_counter *epoch; /* during a run */
	GPtrArray *times; /* by row: struct call_times, or NULL; empty unless calls are timed */
};

void row_counter_init(struct row_counter *counter, const struct query *query);
void row_counter_clear(struct row_counter *counter);

/* Adds the range that the query has now. */
void row_counter_run(struct row_counter *counter, struct history *history);

/* Makes it on first use. */
struct call_times *row_counter_times(struct row_counter *counter, uint32_t row);

/* The top `limit` rows, or all for 0. */
struct table *row_counter_table(const struct row_counter *counter, size_t limit);
