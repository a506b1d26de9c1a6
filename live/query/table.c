#include "live/query/counting.h"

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

struct table *counting_table(const struct counting *counting)
{
	const struct grouping *grouping = &counting->grouping;
	struct table *table = g_new(struct table, 1);

	table->totals = counting->totals;
	table->count = grouping->cells->len;
	table->rows = g_new(struct row, table->count);
	for (size_t i = 0; i < table->count; i++) {
		table->rows[i] = grouping_describe(grouping, i);
		row_acquire_values(&table->rows[i]);
	}
	g_qsort_with_data(table->rows, table->count, sizeof(struct row), compare_rows,
			  (void *)&grouping->scan.query->sort);
	return table;
}

struct table *query_table(struct history *history, const struct query *query)
{
	struct counting counting;
	struct table *table;

	counting_init(&counting, query);
	counting_run(&counting, history);
	table = counting_table(&counting);
	counting_clear(&counting);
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
