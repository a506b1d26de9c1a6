#include "display/outlets/server/hot_set.h"

#include <math.h>

#include "display/words/escape.h"

#define HALF_LIFE (300.0 * NSEC_PER_SEC)
#define REVIEW_PERIOD (NSEC_PER_SEC / 2)

/* Each series costs the scraper, so it must be earned, and is not lost to a near equal. */
#define LEAST_SHARE 0.001
#define HOLDER_ADVANTAGE 2

/* For each series that there may be. A review leaves room for as many again. */
#define ACCOUNTS_KEPT 4

enum standing {
	CANDIDATE, /* has no series */
	ARRIVING,
	COUNTING,
	LEAVING,
};

struct account {
	struct row row;
	enum standing standing;
	uint64_t since;
	double heat; /* recent amounts, fading */
	uint64_t value;
	char *labels; /* of its series */
};

struct hot_set {
	struct sort_order keys;
	size_t series_max;
	size_t series;
	GPtrArray *accounts;
	GHashTable *by_row;
	char *other_labels;
	struct hot_set_sums sums;
	double heat;
	uint64_t reviewed_at;
};

/* Of `other` for no row. */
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

static void account_free(void *data)
{
	struct account *account = data;

	row_release_values(&account->row);
	g_free(account->labels);
	g_free(account);
}

struct hot_set *hot_set_new(const struct sort_order *keys, size_t series_max)
{
	struct hot_set *set = g_new0(struct hot_set, 1);

	set->keys = *keys;
	set->series_max = series_max;
	set->accounts = g_ptr_array_new();
	set->by_row = g_hash_table_new_full(row_hash, row_equal, NULL, account_free);
	set->other_labels = labels_of(keys, NULL);
	return set;
}

void hot_set_free(struct hot_set *set)
{
	g_ptr_array_unref(set->accounts);
	g_hash_table_unref(set->by_row);
	g_free(set->other_labels);
	g_free(set);
}

static void warm(struct hot_set *set, const struct row *row, double amount)
{
	struct account *account = g_hash_table_lookup(set->by_row, row);

	if (!account && set->accounts->len < set->series_max * ACCOUNTS_KEPT * 2) {
		account = g_new0(struct account, 1);
		account->row = *row;
		row_acquire_values(row);
		g_ptr_array_add(set->accounts, account);
		g_hash_table_insert(set->by_row, &account->row, account);
	}
	if (account)
		account->heat += amount;
}

static double claim_of(const struct account *account)
{
	return account->heat * (account->standing == CANDIDATE ? 1 : HOLDER_ADVANTAGE);
}

static int compare_claims(const void *left, const void *right)
{
	double a = claim_of(*(struct account *const *)left);
	double b = claim_of(*(struct account *const *)right);

	return (a < b) - (a > b);
}

static void move(struct account *account, enum standing standing, uint64_t now)
{
	account->standing = standing;
	account->since = now;
}

/* Finishes the moves that every scraper has seen begin. */
static void settle(struct hot_set *set, uint64_t read_at)
{
	for (size_t i = 0; i < set->accounts->len; i++) {
		struct account *account = set->accounts->pdata[i];

		if (account->standing == ARRIVING && account->since < read_at) {
			account->standing = COUNTING;
		} else if (account->standing == LEAVING && account->since < read_at) {
			account->standing = CANDIDATE;
			set->series--;
			set->sums.retired += account->value;
			account->value = 0;
			g_clear_pointer(&account->labels, g_free);
		}
	}
}

static void choose_series(struct hot_set *set, uint64_t now)
{
	size_t places = set->series_max;

	for (size_t i = 0; i < set->accounts->len; i++) {
		struct account *account = set->accounts->pdata[i];

		if (account->standing == LEAVING ||
		    (account->standing == CANDIDATE && account->heat <= set->heat * LEAST_SHARE))
			continue;
		if (!places) {
			if (account->standing != CANDIDATE)
				move(account, LEAVING, now);
			continue;
		}
		places--;
		if (account->standing == CANDIDATE && set->series < set->series_max) {
			move(account, ARRIVING, now);
			account->labels = labels_of(&set->keys, &account->row);
			set->series++;
		}
	}
}

static void fade(struct hot_set *set, uint64_t now)
{
	double left = exp2(-(double)(now - set->reviewed_at) / HALF_LIFE);

	set->heat *= left;
	for (size_t i = 0; i < set->accounts->len; i++)
		((struct account *)set->accounts->pdata[i])->heat *= left;
}

static void forget_coldest(struct hot_set *set)
{
	for (size_t i = set->accounts->len; i-- > set->series_max * ACCOUNTS_KEPT;) {
		struct account *account = set->accounts->pdata[i];

		if (account->standing == CANDIDATE) {
			g_ptr_array_remove_index_fast(set->accounts, i);
			g_hash_table_remove(set->by_row, &account->row);
		}
	}
}

static void review(struct hot_set *set, uint64_t now)
{
	g_ptr_array_sort(set->accounts, compare_claims);
	choose_series(set, now);
	forget_coldest(set);
	if (set->reviewed_at)
		fade(set, now);
	set->reviewed_at = now;
}

void hot_set_add(struct hot_set *set, const struct table *table, uint64_t now, uint64_t read_at)
{
	const struct row *end = table->rows + table->count;
	uint64_t amount = table->totals.weight, rest = amount;

	set->heat += (double)amount;
	for (const struct row *row = table->rows; row < end; row++)
		warm(set, row, (double)row->self);
	if (now - set->reviewed_at >= REVIEW_PERIOD)
		review(set, now);
	settle(set, read_at);

	for (const struct row *row = table->rows; row < end; row++) {
		struct account *account = g_hash_table_lookup(set->by_row, row);

		if (account && account->standing == COUNTING) {
			account->value += row->self;
			rest -= row->self;
		}
	}
	set->sums.other += rest;
	set->sums.total += amount;
}

void hot_set_foreach(const struct hot_set *set,
		     void (*visit)(void *context, const char *labels, uint64_t value),
		     void *context)
{
	for (size_t i = 0; i < set->accounts->len; i++) {
		const struct account *account = set->accounts->pdata[i];

		if (account->standing != CANDIDATE)
			visit(context, account->labels, account->value);
	}
	visit(context, set->other_labels, set->sums.other);
}

const struct hot_set_sums *hot_set_sums(const struct hot_set *set)
{
	return &set->sums;
}
