#include "live/query/grouping.h"

struct counting {
	struct grouping grouping;
	GPtrArray *last_entries; /* by row: the entry that added to its children last */
};

static void count_children(struct counting *counting, const struct entry *entry)
{
	struct grouping *grouping = &counting->grouping;
	struct legend *legend = grouping->scan.legend;
	GPtrArray *last = counting->last_entries;

	for (struct place_walk walk = legend_walk(legend, entry->stack); walk.place;
	     walk = legend_walk_on(legend, walk)) {
		uint32_t index = grouping_row(grouping, entry, walk.place);

		if (index == ROW_NONE)
			continue;
		if (index >= last->len)
			g_ptr_array_set_size(last, 2 * index + 1);
		if (last->pdata[index] != entry) {
			last->pdata[index] = (void *)entry;
			((struct row *)grouping->rows->pdata[index])->children += entry->weight;
		}
	}
}

static void count(struct scan *scan, const struct entry *entry)
{
	struct counting *counting = (struct counting *)scan;
	uint32_t index =
		grouping_row(&counting->grouping, entry, legend_place(scan->legend, entry->stack));

	if (index != ROW_NONE) {
		struct row *row = counting->grouping.rows->pdata[index];

		row->samples += entry->samples;
		row->self += entry->weight;
		if (!scan->query->children)
			row->children = row->self;
	}
	if (scan->query->children)
		count_children(counting, entry);
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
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

struct table *query_table(struct history *history, const struct query *query)
{
	struct table *table = g_new0(struct table, 1);
	g_autoptr(GPtrArray) last_entries = g_ptr_array_new();
	struct counting counting = { .last_entries = last_entries };
	GPtrArray *rows;

	grouping_init(&counting.grouping, query, &table->totals);
	counting.grouping.scan.visit = count;
	scan_run(&counting.grouping.scan, history);

	rows = counting.grouping.rows;
	g_ptr_array_sort_with_data(rows, compare_rows, (void *)&query->sort);
	table->count = rows->len;
	table->rows = g_new(struct row, rows->len);
	for (size_t i = 0; i < rows->len; i++)
		table->rows[i] = *(struct row *)rows->pdata[i];
	grouping_clear(&counting.grouping);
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
