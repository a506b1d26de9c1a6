/*
 * A row counter adds up each row's self and children, over any number of scans. Display thread.
 *
 * Stacks share their outer frames, so children are not counted stack by stack. Each group's weights
 * are put on the nodes of an epoch, and one walk over the nodes in use sums them up. An epoch that
 * lies wholly in the range keeps its subtotal for the next query of the same kind.
 */
#pragma once

#include "live/query/row_grouping.h"

struct row_counter {
	struct grouping grouping;
	struct totals totals;
	GArray *links; /* the entries of the scan's epoch, in a list for each group */
	uint32_t link_count;
	GArray *first_links; /* by group */
	GArray *linked_groups;
	GArray *nodes;		     /* by node */
	GArray *innermost_code_keys; /* by location */
	GArray *code_key_rows;	     /* by code key, for the group being summed */
	GArray *sums;		     /* by row: what the scan's epoch adds to it */
	GArray *touched_rows;
	GPtrArray *times; /* by row: struct call_times, or NULL; empty unless calls are timed */
	const struct entry *example; /* some entry of the group being summed */
	uint32_t group;
};

void row_counter_init(struct row_counter *counter, const struct query *query);
void row_counter_clear(struct row_counter *counter);

/* Adds the range that the query has now. */
void row_counter_run(struct row_counter *counter, struct history *history);

/* Makes it on first use. */
struct call_times *row_counter_times(struct row_counter *counter, uint32_t row);

/* The top `limit` rows, or all for 0. */
struct table *row_counter_table(const struct row_counter *counter, size_t limit);
