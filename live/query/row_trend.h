/* A trend is a row's self over time, in a few equal steps. Display thread. */
#pragma once

#include "live/query/query.h"

#define TREND_STEPS 8

struct trend {
	struct row row; /* only its values, which are lent by the trends */
	uint64_t weights[TREND_STEPS];
};

struct trends {
	uint64_t spans[TREND_STEPS]; /* how much of each step the history holds */
	struct trend *all;
	size_t count;
	GHashTable *by_row;
};

/* The last step ends where the query's range does. */
struct trends *query_trends(struct history *history, const struct query *query, uint64_t step);
void trends_free(struct trends *trends);

/* The highest of the row's loads. */
double trends_peak(const struct trends *trends, const struct row *row);

/* Oldest first, in weight for each nanosecond; -1 for a step that the history does not hold. */
void trends_read(const struct trends *trends, const struct row *row, double loads[TREND_STEPS]);
