/*
 * A hot set books an endless stream of rows on a bounded set of counters: one series for each of
 * the hottest, and `other`. Display thread.
 *
 * A scraper learns only from the difference between two readings. So a new series stays at 0 until
 * every scraper has read it, one that is to go stands still until every scraper has read that, and
 * meanwhile `other` takes their share. What a series had counted leaves with it, for in `other` it
 * would look like a burst. At all times, series + other + retired = total.
 */
#pragma once

#include "live/query/query.h"

struct top_series;

struct top_series_sums {
	uint64_t other;
	uint64_t retired;
	uint64_t total;
};

/* The keys become labels. */
struct top_series *top_series_new(const struct sort_order *keys, size_t series_max);
void top_series_free(struct top_series *set);

/*
 * Adds the table's weights. Every scraper has read the set at `read_at` or later; it is UINT64_MAX
 * if there is none.
 */
void top_series_add(struct top_series *set, const struct table *table, uint64_t now,
		    uint64_t read_at);

/* Each series, and then `other`. Labels are as between the braces of Prometheus's format. */
void top_series_foreach(const struct top_series *set,
			void (*visit)(void *context, const char *labels, uint64_t value),
			void *context);
const struct top_series_sums *top_series_sums(const struct top_series *set);
