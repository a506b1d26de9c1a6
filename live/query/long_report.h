/*
 * A long report is one table over several queries, which differ only in their range, so that a
 * report can cover more time than the history holds. Display thread.
 *
 * It keeps a row for every function, so each function's self is exact however long it runs. Past
 * a bound on memory, the lightest rows give up their other keys, such as the thread, for NAME_RARE.
 */
#pragma once

#include "live/query/row_trees.h"

struct long_report;

/* What a report has given up to stay within its bounds, as shares from 0 to 1. */
struct report_losses {
	double merged;	  /* of all weight: in rows that have NAME_RARE for some keys */
	double shortened; /* of the rows' trees: in stacks that lack frames */
};

/* Unless `direction` is TREE_NONE, it also keeps the trees of the top rows. */
struct long_report *long_report_new(const struct query *query, enum tree_direction direction);
void long_report_free(struct long_report *report);

/* Says that the trees of rows below this percentage will not be read. */
void long_report_set_threshold(struct long_report *report, double percent);

/* `last` says that no range will follow. */
void long_report_add(struct long_report *report, struct history *history, uint64_t from,
		     uint64_t to, bool last);

/* After the last range. These live with the report; without a direction, the trees are NULL. */
const struct table *long_report_table(const struct long_report *report);
const struct row_trees *long_report_trees(const struct long_report *report);
struct report_losses long_report_losses(const struct long_report *report);
