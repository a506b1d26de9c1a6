#include "live/query/row_counter.h"

#include "config/base/compare.h"
#include "live/query/call_times.h"
#include "live/query/epoch_counter.h"

struct subtotal {
	struct query query;
	struct sample_totals totals;
	size_t count;
	struct row_sum sums[];
};

static void add_sums(struct grouping *grouping, const struct row_sum *sums, size_t count)
{
	for (const struct row_sum *sum = sums; sum != sums + count; sum++) {
		const struct entry example = { .task = sum->task,
					       .cpu = sum->cpu,
					       .payload = sum->payload };
		const uint32_t row = grouping_row(grouping, grouping_group(grouping, &example),
						  grouping_code_key_at(grouping, sum->location));
		struct group_cell *cell = grouping_cell(grouping, row);

		cell->samples += sum->samples;
		cell->self += sum->self;
		cell->cpu_time += sum->cpu_time;
		cell->children += sum->children;
	}
}

/* Rows that differ only in their group have no sample in common, so their children add up too. */
static bool rows_add_up_to(const struct sort_order *fine, const struct sort_order *coarse)
{
	for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
		if (sort_order_has(fine, key) != sort_order_has(coarse, key) &&
		    (sort_order_has(coarse, key) || grouping_key_is_of_code(key)))
			return false;
	return !memcmp(fine->payloads, coarse->payloads, sizeof(fine->payloads));
}

static bool subtotal_serves(const struct subtotal *subtotal, const struct query *query)
{
	const struct query *old = &subtotal->query;
	const struct row_filter *x = &old->filter, *y = &query->filter;

	return old->event == query->event && old->children == query->children &&
	       old->by_application == query->by_application &&
	       old->drop_inlined == query->drop_inlined &&
	       rows_add_up_to(&old->sort, &query->sort) && x->comms == y->comms &&
	       x->dsos == y->dsos && x->symbols == y->symbols && x->hide_kernel == y->hide_kernel &&
	       x->hide_user == y->hide_user && x->show_idle == y->show_idle &&
	       x->ignore_callees == y->ignore_callees;
}

/* A subtotal holds no names, so it could not tell one zoom from another. */
static bool is_zoomed(const struct query *query)
{
	return memcmp(query->zoom, (const char *[SORT_KEY_COUNT]){}, sizeof(query->zoom));
}

static bool enter(struct scan *scan, bool whole)
{
	const struct subtotal *subtotal = scan->symbols->subtotal;
	struct row_counter *counter = (struct row_counter *)scan;

	if (!whole || !subtotal || is_zoomed(scan->query) || scan->parts.times_calls ||
	    !subtotal_serves(subtotal, scan->query)) {
		epoch_counter_begin(counter->epoch, whole);
		return true;
	}
	add_sums(&counter->grouping, subtotal->sums, subtotal->count);
	scan->counted = subtotal->totals;
	return false;
}

static void leave(struct scan *scan, bool whole)
{
	struct row_counter *counter = (struct row_counter *)scan;
	size_t count;
	const struct row_sum *sums = epoch_counter_finish(counter->epoch, &count);
	struct subtotal *subtotal;

	add_sums(&counter->grouping, sums, count);
	if (!whole || is_zoomed(scan->query))
		return;
	subtotal = g_realloc(scan->symbols->subtotal, sizeof(*subtotal) + count * sizeof(*sums));
	*subtotal = (struct subtotal){ *scan->query, scan->counted, count };
	for (size_t i = 0; i < count; i++)
		subtotal->sums[i] = sums[i];
	scan->symbols->subtotal = subtotal;
}

struct call_times *row_counter_times(struct row_counter *counter, uint32_t row)
{
	if (row >= counter->times->len)
		g_ptr_array_set_size(counter->times, (int)row + 1);
	if (!counter->times->pdata[row])
		counter->times->pdata[row] = call_times_new();
	return counter->times->pdata[row];
}

static void count_timed_call(struct scan *scan, const struct entry *entry)
{
	struct row_counter *counter = (struct row_counter *)scan;
	struct timed_call call = timed_call_of(scan->symbols->epoch->payloads[entry->payload]);
	uint32_t row = grouping_row_of(&counter->grouping, entry);

	if (row != ROW_NONE && entry->weight)
		call_times_add(row_counter_times(counter, row), &call, entry->samples);
	else if (row != ROW_NONE)
		row_counter_times(counter, row)->under_way++;
}

static void count_under_way(struct row_counter *counter, struct history *history)
{
	for (size_t row = 0; row < counter->times->len; row++)
		if (counter->times->pdata[row])
			row_counter_times(counter, row)->under_way = 0;
	grouping_run_under_way(&counter->grouping, history, count_timed_call);
}

static void count(struct scan *scan, const struct entry *entry)
{
	epoch_counter_add(((struct row_counter *)scan)->epoch, entry);
	if (scan->parts.times_calls)
		count_timed_call(scan, entry);
}

void row_counter_init(struct row_counter *counter, const struct query *query)
{
	*counter =
		(struct row_counter){ .times = g_ptr_array_new_with_free_func(call_times_unref) };
	grouping_init(&counter->grouping, query, &counter->totals);
	counter->grouping.scan.visit = count;
	counter->grouping.scan.enter = enter;
	counter->grouping.scan.leave = leave;
}

void row_counter_clear(struct row_counter *counter)
{
	grouping_clear(&counter->grouping);
	g_ptr_array_unref(counter->times);
}

void row_counter_run(struct row_counter *counter, struct history *history)
{
	counter->epoch = epoch_counter_new(&counter->grouping);
	grouping_run(&counter->grouping, history);
	g_clear_pointer(&counter->epoch, epoch_counter_free);
	if (counter->grouping.scan.parts.times_calls)
		count_under_way(counter, history);
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct row *a = left, *b = right;
	const struct sort_order *sort = order;

	if (a->times && b->times && a->times->total != b->times->total)
		return a->times->total > b->times->total ? -1 : 1;
	if (a->self != b->self)
		return a->self > b->self ? -1 : 1;
	if (a->children != b->children)
		return a->children > b->children ? -1 : 1;
	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		if (a->values[*key] != b->values[*key])
			return strcmp(a->values[*key], b->values[*key]);
	return 0;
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
			qsort(top, count, sizeof(*top), compare_u64_descending);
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
	const GPtrArray *times = counter->times;
	uint64_t least =
		limit && limit < cells->len && !times->len ? self_at_rank(cells, limit) : 0;
	GArray *rows = g_array_new(false, false, sizeof(struct row));
	struct table *table = g_new(struct table, 1);
	uint64_t self = 0;

	for (size_t i = 0; i < cells->len; i++) {
		self += grouping_cell(grouping, i)->self;
		if (grouping_cell(grouping, i)->self >= least) {
			struct row row = grouping_describe(grouping, i);

			row.times = i < times->len ? times->pdata[i] : NULL;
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
