/*
 * A hierarchy nests the rows of a flat table by their sort keys: a line for each value of the first
 * key, under it a line for each value of the second, and so on down to the rows. Any thread.
 */
#pragma once

#include "display/text/columns.h"

struct hierarchy_line {
	unsigned int level; /* the position of its key in the sort order */
	enum sort_key key;
	const char *value;
	bool is_leaf;		 /* it is one row of the table */
	const struct row *first; /* the first of its rows, in the order that they were given */

	/*
	 * Has the values down to its level, borrowed, and the sums of all its rows. Children
	 * overlap and do not add up: above a leaf they are only a lower bound, and are never to be
	 * shown.
	 */
	struct row sums;
	uint64_t call_time; /* with --latency, the nanoseconds of all its calls */
};

/*
 * Returns an array of struct hierarchy_line, each line before those nested in it. Siblings come in
 * the order of `column`, or by the time of their calls and then by self if that is NULL or cannot
 * tell. The rows must outlive it.
 */
GArray *hierarchy_nest(const struct row *const *rows, size_t count, const struct sort_order *sort,
		       const struct column *column);

/*
 * Removes the lines below --percent-limit and -f, then all but the `limit` heaviest of each level
 * (0 for no limit), each with the lines nested in it. No sum changes. Returns the leaves that went.
 */
struct omitted_rows hierarchy_trim(GArray *lines, const struct report_options *options,
				   const struct totals *totals, const struct comparison *comparison,
				   size_t limit);

/* Like columns_cell(), but empty for another level's name and for a figure that has no sum. */
const char *hierarchy_cell(const struct columns *columns, unsigned int index,
			   const struct totals *totals, const struct hierarchy_line *line,
			   char figure[FIGURE_SIZE]);
