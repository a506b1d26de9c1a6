/* A trend is a row's self over time, in a few equal steps. Display thread. */
#pragma once

#include "live/query/row_grouping.h"

#define TREND_STEPS 8

struct trends;

/*
 * The last step ends where the query's range does. The rows are those of `grouping`, which has just
 * run on this history, and must outlive the result. Unless it is closed, it may get more.
 */
struct trends *trends_new(struct grouping *grouping, struct history *history, uint64_t step);
void trends_free(struct trends *trends);

/* The highest of the row's loads, or with NULL of any row's. */
double trends_peak(const struct trends *trends, const struct row *row);

/* Oldest first, in weight for each nanosecond; -1 for a step that the history does not hold. */
void trends_read(const struct trends *trends, const struct row *row, double loads[TREND_STEPS]);
