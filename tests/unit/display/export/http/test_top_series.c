/* The counters of /metrics over long times, on a made-up clock. */
#include "display/export/http/top_series.h"
#include "display/text/escape.h"
#include "tests/unit/support/unit.h"

#define SERIES_MAX 4
#define ROWS 40
#define SECONDS(n) ((n)*NSEC_PER_SEC)

static const struct sort_order by_comm = { .keys = { SORT_COMM }, .count = 1 };

/* As Prometheus does, it learns only from two readings in a row of the same series. */
struct reader {
	unsigned int interval;
	GHashTable *last;
	GHashTable *next;
	uint64_t sum;
	uint64_t increases;
	uint64_t first_total;
};

static void read_series(void *context, const char *labels, uint64_t value)
{
	struct reader *reader = context;
	const uint64_t *last = reader->last ? g_hash_table_lookup(reader->last, labels) : NULL;

	assert_true(g_hash_table_insert(reader->next, g_strdup(labels),
					g_memdup2(&value, sizeof(value))));
	reader->sum += value;
	if (last)
		reader->increases += value >= *last ? value - *last : value;
}

static void scrape(struct reader *reader, const struct top_series *set)
{
	const struct top_series_sums *sums = top_series_sums(set);

	reader->next = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	reader->sum = 0;
	top_series_foreach(set, read_series, reader);
	if (reader->last)
		g_hash_table_unref(reader->last);
	else
		reader->first_total = sums->total;
	reader->last = reader->next;

	assert_in_range(g_hash_table_size(reader->last), 1, SERIES_MAX + 1);
	assert_int_equal(reader->sum + sums->retired, sums->total);
	assert_int_equal(reader->increases, sums->total - reader->first_total);
}

static uint64_t value_of(const struct reader *reader, unsigned int name)
{
	g_autofree char *labels = g_strdup_printf("comm=\"%u\"", name);
	const uint64_t *value = g_hash_table_lookup(reader->last, labels);

	return value ? *value : 0;
}

/* A second of CPU in cycles: half for `hot`, the rest for names that never come again. */
static void add_second(struct top_series *set, unsigned int hot, uint64_t now, uint64_t read_at)
{
	struct row rows[ROWS] = {};
	struct table table = { .rows = rows, .count = ROWS };

	for (unsigned int i = 0; i < ROWS; i++) {
		g_autofree char *name = i ? g_strdup_printf("%u at %ju", i, (uintmax_t)now)
					  : g_strdup_printf("%u", hot);

		rows[i].values[SORT_COMM] = g_ref_string_new_intern(name);
		rows[i].self = SECONDS(1) / 2 / (i ? ROWS - 1 : 1);
	}
	table.totals.weight = SECONDS(1);
	top_series_add(set, &table, now, read_at);
	for (unsigned int i = 0; i < ROWS; i++)
		row_release_values(&rows[i]);
}

TEST(two_scrapers_miss_nothing_while_the_top_series_changes)
{
	struct reader readers[] = { { .interval = 15 }, { .interval = 61 } };
	struct top_series *set = top_series_new(&by_comm, SERIES_MAX);
	const unsigned int reign = 600;
	struct scrapers scrapers = {};

	for (unsigned int second = 1; second < 12 * reign; second++) {
		unsigned int hot = second / reign % 7;
		uint64_t now = SECONDS(second);

		add_second(set, hot, now, scrapers_read_at(&scrapers, now));
		for (unsigned int i = 0; i < G_N_ELEMENTS(readers); i++) {
			if (second % readers[i].interval == 0) {
				scrape(&readers[i], set);
				scrapers_note(&scrapers, i, now + 1);
			}
		}
		if (second % reign == reign - 1)
			assert_in_range(value_of(&readers[0], hot), SECONDS(reign) / 4,
					SECONDS(reign) / 2);
	}
	assert_true(top_series_sums(set)->retired > 0);
	for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
		g_hash_table_unref(readers[i].last);
	top_series_free(set);
}

TEST(without_a_scraper_a_series_counts_at_once)
{
	struct top_series *set = top_series_new(&by_comm, SERIES_MAX);
	struct reader reader = {};

	add_second(set, 0, SECONDS(1), UINT64_MAX);
	scrape(&reader, set);
	assert_in_range(value_of(&reader, 0), SECONDS(1) / 2 - 1, SECONDS(1) / 2);
	g_hash_table_unref(reader.last);
	top_series_free(set);
}

TEST(a_scraper_that_stays_away_is_given_up)
{
	struct scrapers scrapers = {};

	scrapers_note(&scrapers, 1, SECONDS(100));
	scrapers_note(&scrapers, 1, SECONDS(115));
	assert_int_equal(scrapers_read_at(&scrapers, SECONDS(150)), SECONDS(115));
	assert_int_equal(scrapers_read_at(&scrapers, SECONDS(161)), UINT64_MAX);
}

static char *label_of(const char *name)
{
	GString *label = g_string_new(NULL);

	escape_label(label, name);
	return g_string_free(label, false);
}

TEST(labels_keep_names_apart)
{
	static const char *const cases[][2] = {
		{ "other", "\\\\x6fther" },
		{ "\\x6fther", "\\\\x5cx6fther" },
		{ "a\"\n\xff", "a\\\"\\\\x0a\\\\xff" },
	};
	g_autoptr(GString) name = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *label = label_of(cases[i][0]);

		assert_string_equal(label, cases[i][1]);
	}
	for (int i = 0; i < 100; i++)
		g_string_append(name, "処");
	for (int shift = 0; shift < 3; shift++) {
		g_autofree char *one = label_of(g_string_prepend_c(name, 'a')->str);
		g_autofree char *longer = label_of(g_string_append_c(name, 'z')->str);

		assert_true(g_utf8_validate(one, -1, NULL));
		assert_in_range(strlen(one), 250, 257);
		assert_string_not_equal(one, longer);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_scrapers_miss_nothing_while_the_top_series_changes),
		cmocka_unit_test(without_a_scraper_a_series_counts_at_once),
		cmocka_unit_test(a_scraper_that_stays_away_is_given_up),
		cmocka_unit_test(labels_keep_names_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
