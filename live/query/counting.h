/*
 * A counting adds up each row's self and children, over any number of scans. Display thread.
 *
 * Stacks share their outer frames, so children are not counted stack by stack. Each group's weights
 * are hung on the nodes of an epoch, and one walk over the nodes in use sums them up.
 * An epoch that lies wholly in the range keeps its subtotal for the next query of the same kind.
 */
#pragma once

#include "live/query/grouping.h"

struct counting {
	struct grouping grouping;
	struct totals totals;
	GArray *loads; /* of the scan's legend */
	uint32_t load_count;
	GArray *first_loads; /* by group */
	GArray *loaded_groups;
	GArray *boughs;		 /* by node */
	GArray *innermost_sites; /* by place */
	GArray *site_rows;	 /* by site, for the group being summed */
	GArray *parts;		 /* by row: what the scan's epoch adds to it */
	GArray *touched_rows;
	const struct entry *member; /* of the group being summed */
	uint32_t group;
};

void counting_init(struct counting *counting, const struct query *query);
void counting_clear(struct counting *counting);

/* Adds the range that the query has now. */
void counting_run(struct counting *counting, struct history *history);

/* The top `limit` rows, or all for 0. */
struct table *counting_table(const struct counting *counting, size_t limit);
