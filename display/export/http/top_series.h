/*
 * Counts an endless stream of rows in a bounded set of Prometheus series: one for each of the
 * hottest rows, and `other`. Display thread.
 *
 * A scraper learns only from the difference between two readings. So a new series stays at 0 until
 * every scraper has read it, and a departing one stays constant until every scraper has read that.
 * Meanwhile `other` counts their weight. The value of a dropped series goes to `retired`, because
 * in `other` it would look like a burst. At all times, series + other + retired = total.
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
 * Adds the table's weights. Every scraper has read the series at `read_at` or later; that is
 * UINT64_MAX if there is no scraper.
 */
void top_series_add(struct top_series *set, const struct table *table, uint64_t now,
		    uint64_t read_at);

/* Visits each series, and then `other`. `labels` is the text between Prometheus's braces. */
void top_series_foreach(const struct top_series *set,
			void (*visit)(void *context, const char *labels, uint64_t value),
			void *context);
const struct top_series_sums *top_series_sums(const struct top_series *set);

#define SCRAPERS_MAX 8

/*
 * The clients that scrape /metrics, each known by its address and User-Agent. One is expected back
 * for three of its intervals, but at least 10 s and at most 5 minutes, or for 130 s after its first
 * scrape. Initialise it to zero.
 */
struct scrapers {
	struct scraper {
		unsigned int client;
		uint64_t read_at;
		uint64_t given_up_at;
	} all[SCRAPERS_MAX];
};

void scrapers_note(struct scrapers *scrapers, unsigned int client, uint64_t now);

/* The oldest last scrape among the clients that are expected back, or UINT64_MAX. */
uint64_t scrapers_read_at(const struct scrapers *scrapers, uint64_t now);
