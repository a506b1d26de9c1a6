#include "live/query/row_counter.h"

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct row *a = left, *b = right;
	const struct sort_order *sort = order;

	if (a->self != b->self)
		return a->self > b->self ? -1 : 1;
	if (a->children != b->children)
		return a->children > b->children ? -1 : 1;
	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		if (a->values[*key] != b->values[*key])
			return strcmp(a->values[*key], b->values[*key]);
	return 0;
}

static int compare_weights(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

/* The self of the row that comes `rank`th. */
static uint64_t self_at_rank(const GArray *cells, size_t rank)
{
	g_autofree uint64_t *top = g_new(uint64_t, 2 * rank);
	uint64_t least = 0;
	size_t count = 0;

	for (size_t i = 0; i < cells->len; i++) {
		uint64_t self = g_array_index(cells, struct group_cell, i).self;

		if (self > least)
			top[count++] = self;
		if (count == 2 * rank || (i + 1 == cells->len && count >= rank)) {
			qsort(top, count, sizeof(*top), compare_weights);
			count = rank;
			least = top[rank - 1];
		}
	}
	return least;
}

struct table *row_counter_table(const struct row_counter *counter, size_t limit)
{
	const struct grouping *grouping = &counter->grouping;
	const GArray *cells = grouping->cells;
	uint64_t least = limit && limit < cells->len ? self_at_rank(cells, limit) : 0;
	GArray *rows = g_array_new(false, false, sizeof(struct row));
	struct table *table = g_new(struct table, 1);
	uint64_t self = 0;

	for (size_t i = 0; i < cells->len; i++) {
		self += grouping_cell(grouping, i)->self;
		if (grouping_cell(grouping, i)->self >= least) {
			struct row row = grouping_describe(grouping, i);

			g_array_append_val(rows, row);
		}
	}
	g_array_sort_with_data(rows, compare_rows, (void *)&grouping->scan.query->sort);
	table->totals = counter->totals;
	table->count = MIN(rows->len, limit ?: SIZE_MAX);
	table->rows = (struct row *)g_array_free(rows, false);
	table->omitted = (struct omitted_rows){ .count = cells->len - table->count, .self = self };
	for (size_t i = 0; i < table->count; i++) {
		row_acquire_values(&table->rows[i]);
		table->omitted.self -= table->rows[i].self;
	}
	return table;
}

struct table *query_table(struct history *history, const struct query *query)
{
	struct row_counter counter;
	struct table *table;

	row_counter_init(&counter, query);
	row_counter_run(&counter, history);
	table = row_counter_table(&counter, query->limit);
	row_counter_clear(&counter);
	return table;
}

void table_free(struct table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->count; i++)
		row_release_values(&table->rows[i]);
	g_free(table->rows);
	g_free(table);
}
