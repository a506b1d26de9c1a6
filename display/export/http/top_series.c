#include "display/export/http/top_series.h"

#include <math.h>

#include "display/text/escape.h"

#define HALF_LIFE (300.0 * NSEC_PER_SEC)
#define REVIEW_PERIOD (NSEC_PER_SEC / 2)

/*
 * Each series costs the scraper memory, so a row needs LEAST_SHARE to get one, and HYSTERESIS times
 * another's weight to displace it.
 */
#define LEAST_SHARE 0.001
#define HYSTERESIS 2

/* Rows tracked for each possible series. Between two reviews there may be twice as many. */
#define TRACKED_ROWS_KEPT 4

enum series_state {
	CANDIDATE, /* has no series */
	ARRIVING,
	COUNTING,
	LEAVING,
};

struct tracked_row {
	struct row row;
	enum series_state state;
	uint64_t since;
	double recent_weight; /* decays with HALF_LIFE */
	uint64_t value;
	char *labels; /* of its series */
};

struct top_series {
	struct sort_order keys;
	size_t series_max;
	size_t series;
	GPtrArray *tracked_rows;
	GHashTable *by_row;
	char *other_labels;
	struct top_series_sums sums;
	double recent_weight;
	uint64_t reviewed_at;
};

/* With no row, returns the labels of `other`. */
static char *labels_of(const struct sort_order *keys, const struct row *row)
{
	GString *labels = g_string_new(NULL);

	for (const enum sort_key *key = keys->keys; key < keys->keys + keys->count; key++) {
		g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "",
				       sort_key_describe(keys, *key).name);
		if (row)
			escape_label(labels, row->values[*key]);
		else
			g_string_append(labels, LABEL_OTHER);
		g_string_append_c(labels, '"');
	}
	return g_string_free(labels, false);
}

static void tracked_free(void *data)
{
	struct tracked_row *tracked = data;

	row_release_values(&tracked->row);
	g_free(tracked->labels);
	g_free(tracked);
}

struct top_series *top_series_new(const struct sort_order *keys, size_t series_max)
{
	struct top_series *set = g_new0(struct top_series, 1);

	set->keys = *keys;
	set->series_max = series_max;
	set->tracked_rows = g_ptr_array_new();
	set->by_row = g_hash_table_new_full(row_hash, row_equal, NULL, tracked_free);
	set->other_labels = labels_of(keys, NULL);
	return set;
}

void top_series_free(struct top_series *set)
{
	g_ptr_array_unref(set->tracked_rows);
	g_hash_table_unref(set->by_row);
	g_free(set->other_labels);
	g_free(set);
}

static void add_recent_weight(struct top_series *set, const struct row *row, double amount)
{
	struct tracked_row *tracked = g_hash_table_lookup(set->by_row, row);

	if (!tracked && set->tracked_rows->len < set->series_max * TRACKED_ROWS_KEPT * 2) {
		tracked = g_new0(struct tracked_row, 1);
		tracked->row = *row;
		row_acquire_values(row);
		g_ptr_array_add(set->tracked_rows, tracked);
		g_hash_table_insert(set->by_row, &tracked->row, tracked);
	}
	if (tracked)
		tracked->recent_weight += amount;
}

static double score_of(const struct tracked_row *tracked)
{
	return tracked->recent_weight * (tracked->state == CANDIDATE ? 1 : HYSTERESIS);
}

static int compare_scores(const void *left, const void *right)
{
	double a = score_of(*(struct tracked_row *const *)left);
	double b = score_of(*(struct tracked_row *const *)right);

	return (a < b) - (a > b);
}

static void move(struct tracked_row *tracked, enum series_state state, uint64_t now)
{
	tracked->state = state;
	tracked->since = now;
}

/* Completes the arrivals and departures that every scraper has seen begin. */
static void settle(struct top_series *set, uint64_t read_at)
{
	for (size_t i = 0; i < set->tracked_rows->len; i++) {
		struct tracked_row *tracked = set->tracked_rows->pdata[i];

		if (tracked->state == ARRIVING && tracked->since < read_at) {
			tracked->state = COUNTING;
		} else if (tracked->state == LEAVING && tracked->since < read_at) {
			tracked->state = CANDIDATE;
			set->series--;
			set->sums.retired += tracked->value;
			tracked->value = 0;
			g_clear_pointer(&tracked->labels, g_free);
		}
	}
}

static void choose_series(struct top_series *set, uint64_t now)
{
	size_t places = set->series_max;

	for (size_t i = 0; i < set->tracked_rows->len; i++) {
		struct tracked_row *tracked = set->tracked_rows->pdata[i];

		if (tracked->state == LEAVING ||
		    (tracked->state == CANDIDATE &&
		     tracked->recent_weight <= set->recent_weight * LEAST_SHARE))
			continue;
		if (!places) {
			if (tracked->state != CANDIDATE)
				move(tracked, LEAVING, now);
			continue;
		}
		places--;
		if (tracked->state == CANDIDATE && set->series < set->series_max) {
			move(tracked, ARRIVING, now);
			tracked->labels = labels_of(&set->keys, &tracked->row);
			set->series++;
		}
	}
}

static void decay(struct top_series *set, uint64_t now)
{
	double left = exp2(-(double)(now - set->reviewed_at) / HALF_LIFE);

	set->recent_weight *= left;
	for (size_t i = 0; i < set->tracked_rows->len; i++)
		((struct tracked_row *)set->tracked_rows->pdata[i])->recent_weight *= left;
}

static void forget_coldest(struct top_series *set)
{
	for (size_t i = set->tracked_rows->len; i-- > set->series_max * TRACKED_ROWS_KEPT;) {
		struct tracked_row *tracked = set->tracked_rows->pdata[i];

		if (tracked->state == CANDIDATE) {
			g_ptr_array_remove_index_fast(set->tracked_rows, i);
			g_hash_table_remove(set->by_row, &tracked->row);
		}
	}
}

static void review(struct top_series *set, uint64_t now)
{
	g_ptr_array_sort(set->tracked_rows, compare_scores);
	choose_series(set, now);
	forget_coldest(set);
	if (set->reviewed_at)
		decay(set, now);
	set->reviewed_at = now;
}

void top_series_add(struct top_series *set, const struct table *table, uint64_t now,
		    uint64_t read_at)
{
	const struct row *end = table->rows + table->count;
	uint64_t amount = table->totals.weight, rest = amount;

	set->recent_weight += (double)amount;
	for (const struct row *row = table->rows; row < end; row++)
		add_recent_weight(set, row, (double)row->self);
	if (now - set->reviewed_at >= REVIEW_PERIOD)
		review(set, now);
	settle(set, read_at);

	for (const struct row *row = table->rows; row < end; row++) {
		struct tracked_row *tracked = g_hash_table_lookup(set->by_row, row);

		if (tracked && tracked->state == COUNTING) {
			tracked->value += row->self;
			rest -= row->self;
		}
	}
	set->sums.other += rest;
	set->sums.total += amount;
}

void top_series_foreach(const struct top_series *set,
			void (*visit)(void *context, const char *labels, uint64_t value),
			void *context)
{
	for (size_t i = 0; i < set->tracked_rows->len; i++) {
		const struct tracked_row *tracked = set->tracked_rows->pdata[i];

		if (tracked->state != CANDIDATE)
			visit(context, tracked->labels, tracked->value);
	}
	visit(context, set->other_labels, set->sums.other);
}

const struct top_series_sums *top_series_sums(const struct top_series *set)
{
	return &set->sums;
}

/* A scraper may miss one scrape. Prometheus itself marks a series stale after five minutes. */
#define TIMEOUT_IN_INTERVALS 3
#define TIMEOUT_MIN (10 * NSEC_PER_SEC)
#define TIMEOUT_AT_FIRST (130 * NSEC_PER_SEC)
#define TIMEOUT_MAX (300 * NSEC_PER_SEC)

/* Returns the client's slot, or else reuses the one that expires first. */
static struct scraper *place_of(struct scrapers *scrapers, unsigned int client)
{
	struct scraper *spare = scrapers->all;

	for (struct scraper *at = scrapers->all; at < scrapers->all + SCRAPERS_MAX; at++) {
		if (at->read_at && at->client == client)
			return at;
		if (at->given_up_at < spare->given_up_at)
			spare = at;
	}
	*spare = (struct scraper){ .client = client };
	return spare;
}

void scrapers_note(struct scrapers *scrapers, unsigned int client, uint64_t now)
{
	struct scraper *scraper = place_of(scrapers, client);
	uint64_t timeout = scraper->read_at ? TIMEOUT_IN_INTERVALS * (now - scraper->read_at)
					    : TIMEOUT_AT_FIRST;

	scraper->read_at = now;
	scraper->given_up_at = now + CLAMP(timeout, TIMEOUT_MIN, TIMEOUT_MAX);
}

uint64_t scrapers_read_at(const struct scrapers *scrapers, uint64_t now)
{
	uint64_t oldest = UINT64_MAX;

	for (const struct scraper *at = scrapers->all; at < scrapers->all + SCRAPERS_MAX; at++)
		if (now < at->given_up_at)
			oldest = MIN(oldest, at->read_at);
	return oldest;
}
