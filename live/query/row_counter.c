#include "live/query/row_counter.h"

#include "config/base/arrays.h"
#include "config/base/compare.h"
#include "live/query/call_times.h"

/* A frame with inlined functions has several code keys, which are not cached. */
#define SEVERAL_CODE_KEYS (ROW_NONE - 1)

/* An entry, in a list for its group. Links count from 1. */
struct entry_link {
	const struct entry *entry;
	uint32_t next;
};

/*
 * What one epoch adds to a row. In place of names it has a task, a CPU, a payload and a location
 * that lead to that row.
 */
struct row_sum {
	uint64_t samples;
	uint64_t self;
	uint64_t cpu_time;
	uint64_t children;
	uint32_t location; /* LOCATION_NONE until it is touched */
	uint16_t task;
	uint16_t cpu;
	uint16_t payload;
};

struct subtotal {
	struct query query;
	struct sample_totals totals;
	size_t count;
	struct row_sum sums[];
};

/* A node of the epoch, while some entry of the group ends at it or below it. */
struct used_node {
	uint64_t weight;
	uint32_t first_child;
	uint32_t next_sibling : 31;
	uint32_t in_use : 1;
};

struct code_key_row {
	uint32_t group; /* plus one; `row` holds only for that */
	uint32_t row;
	uint32_t open; /* how often it is on the path from the root */
};

static GArray *zeroed_array(size_t element_size)
{
	return g_array_new(false, true, element_size);
}

/* Spares the hot paths a look at the frame's location. */
static inline uint32_t innermost_code_key(struct row_counter *counter, uint32_t index)
{
	uint32_t *known = ARRAY_REACH(counter->innermost_code_keys, uint32_t, index);

	if (!*known) {
		const struct location *location =
			symbol_cache_location(counter->grouping.scan.symbols->cache, index);

		*known = 1 + (location->outer ? SEVERAL_CODE_KEYS
					      : grouping_code_key(&counter->grouping, location));
	}
	return *known - 1;
}

static inline uint32_t own_code_key(struct row_counter *counter, uint32_t location)
{
	uint32_t code_key = innermost_code_key(counter, location);

	if (code_key != SEVERAL_CODE_KEYS)
		return code_key;
	return grouping_code_key(
		&counter->grouping,
		symbol_cache_location(counter->grouping.scan.symbols->cache, location));
}

static inline struct code_key_row *row_of_code_key(struct row_counter *counter, uint32_t group,
						   uint32_t code_key)
{
	struct code_key_row *known =
		ARRAY_REACH(counter->code_key_rows, struct code_key_row, code_key);

	if (known->group != group + 1)
		*known = (struct code_key_row){ group + 1,
						grouping_row(&counter->grouping, group, code_key),
						0 };
	return known;
}

static inline struct row_sum *sum_of(struct row_counter *counter, uint32_t row,
				     const struct entry *example, uint32_t location)
{
	struct row_sum *sum = ARRAY_REACH(counter->sums, struct row_sum, row);

	if (sum->location == LOCATION_NONE) {
		*sum = (struct row_sum){ .location = location,
					 .task = example->task,
					 .cpu = example->cpu,
					 .payload = example->payload };
		g_array_append_val(counter->touched_rows, row);
	}
	return sum;
}

static inline void open_code_key(struct row_counter *counter, uint32_t code_key)
{
	if (code_key != ROW_NONE)
		row_of_code_key(counter, counter->group, code_key)->open++;
}

/* Only the outermost of a function's frames counts, so recursion counts once. */
static inline void close_code_key(struct row_counter *counter, uint32_t code_key, uint32_t location,
				  uint64_t weight)
{
	struct code_key_row *known;

	if (code_key == ROW_NONE)
		return;
	known = &g_array_index(counter->code_key_rows, struct code_key_row, code_key);
	if (!--known->open)
		sum_of(counter, known->row, counter->example, location)->children += weight;
}

static uint64_t sum_node(struct row_counter *counter, uint32_t node);

static inline uint64_t sum_below(struct row_counter *counter, uint32_t node)
{
	struct used_node *nodes = (struct used_node *)counter->nodes->data;
	struct used_node used = nodes[node];

	for (uint32_t child = used.first_child, next; child != NODE_ROOT; child = next) {
		next = nodes[child].next_sibling;
		used.weight += sum_node(counter, child);
	}
	nodes[node] = (struct used_node){};
	return used.weight;
}

static uint64_t sum_inlined(struct row_counter *counter, uint32_t node)
{
	const struct location *innermost = node_location(counter->grouping.scan.symbols, node);
	uint64_t weight;

	for (const struct location *location = innermost; location; location = location->outer)
		open_code_key(counter, grouping_code_key(&counter->grouping, location));
	weight = sum_below(counter, node);
	for (const struct location *location = innermost; location; location = location->outer)
		close_code_key(counter, grouping_code_key(&counter->grouping, location),
			       location->index, weight);
	return weight;
}

static uint64_t sum_node(struct row_counter *counter, uint32_t node)
{
	uint32_t location = node_location_index(counter->grouping.scan.symbols, node);
	uint32_t code_key = innermost_code_key(counter, location);
	uint64_t weight;

	if (code_key == SEVERAL_CODE_KEYS)
		return sum_inlined(counter, node);
	open_code_key(counter, code_key);
	weight = sum_below(counter, node);
	close_code_key(counter, code_key, location, weight);
	return weight;
}

static void link_stack(struct row_counter *counter, const struct entry *entry)
{
	const struct epoch_symbols *symbols = counter->grouping.scan.symbols;
	struct used_node *nodes = (struct used_node *)counter->nodes->data;

	nodes[entry->stack].weight += entry->weight;
	for (uint32_t node = entry->stack, caller; node != NODE_ROOT && !nodes[node].in_use;
	     node = caller) {
		caller = node_caller(symbols, node);
		nodes[node].in_use = true;
		nodes[node].next_sibling = nodes[caller].first_child;
		nodes[caller].first_child = node;
	}
}

static void sum_children(struct row_counter *counter)
{
	const struct entry_link *links = (const struct entry_link *)counter->links->data;

	g_array_set_size(counter->nodes,
			 MAX(counter->nodes->len, counter->grouping.scan.symbols->fill.nodes));
	for (size_t i = 0; i < counter->linked_groups->len; i++) {
		uint32_t *first;

		counter->group = g_array_index(counter->linked_groups, uint32_t, i);
		first = &g_array_index(counter->first_links, uint32_t, counter->group);
		for (uint32_t link = *first; link; link = links[link - 1].next)
			link_stack(counter, links[link - 1].entry);
		counter->example = links[*first - 1].entry;
		*first = 0;
		sum_below(counter, NODE_ROOT);
	}
}

static void add_sum(struct row_counter *counter, uint32_t row, const struct row_sum *sum)
{
	struct group_cell *cell = grouping_cell(&counter->grouping, row);

	cell->samples += sum->samples;
	cell->self += sum->self;
	cell->cpu_time += sum->cpu_time;
	cell->children += counter->grouping.scan.query->children ? sum->children : sum->self;
}

static bool asks_the_same(const struct query *a, const struct query *b)
{
	const struct row_filter *x = &a->filter, *y = &b->filter;

	return a->event == b->event && a->children == b->children &&
	       a->by_application == b->by_application && a->drop_inlined == b->drop_inlined &&
	       sort_order_equal(&a->sort, &b->sort) && x->comms == y->comms && x->dsos == y->dsos &&
	       x->symbols == y->symbols && x->hide_kernel == y->hide_kernel &&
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
	    !asks_the_same(&subtotal->query, scan->query))
		return true;
	for (const struct row_sum *sum = subtotal->sums; sum < subtotal->sums + subtotal->count;
	     sum++) {
		const struct entry example = { .task = sum->task,
					       .cpu = sum->cpu,
					       .payload = sum->payload };
		uint32_t group = grouping_group(&counter->grouping, &example);

		add_sum(counter,
			row_of_code_key(counter, group, own_code_key(counter, sum->location))->row,
			sum);
	}
	scan->counted = subtotal->totals;
	return false;
}

static void leave(struct scan *scan, bool whole)
{
	struct row_counter *counter = (struct row_counter *)scan;
	const GArray *touched = counter->touched_rows;
	struct subtotal *subtotal = NULL;

	if (counter->link_count)
		sum_children(counter);
	if (whole && !is_zoomed(scan->query)) {
		g_free(scan->symbols->subtotal);
		subtotal = scan->symbols->subtotal =
			g_malloc(sizeof(*subtotal) + touched->len * sizeof(struct row_sum));
		*subtotal = (struct subtotal){ *scan->query, scan->counted, touched->len };
	}
	for (size_t i = 0; i < touched->len; i++) {
		uint32_t row = g_array_index(touched, uint32_t, i);
		struct row_sum *sum = &g_array_index(counter->sums, struct row_sum, row);

		add_sum(counter, row, sum);
		if (subtotal)
			subtotal->sums[i] = *sum;
		sum->location = LOCATION_NONE;
	}
	counter->link_count = 0;
	g_array_set_size(counter->linked_groups, 0);
	g_array_set_size(counter->touched_rows, 0);
}

static void link_entry(struct row_counter *counter, uint32_t group, const struct entry *entry)
{
	uint32_t *first = ARRAY_REACH(counter->first_links, uint32_t, group);

	if (!*first)
		g_array_append_val(counter->linked_groups, group);
	*ARRAY_REACH(counter->links, struct entry_link, counter->link_count) =
		(struct entry_link){ entry, *first };
	*first = ++counter->link_count;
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
	struct row_counter *counter = (struct row_counter *)scan;
	uint32_t group = grouping_group(&counter->grouping, entry);
	uint32_t location = node_location_index(scan->symbols, entry->stack);
	uint32_t code_key = own_code_key(counter, location);

	if (code_key != ROW_NONE) {
		struct row_sum *sum = sum_of(
			counter, row_of_code_key(counter, group, code_key)->row, entry, location);

		sum->samples += entry->samples;
		sum->self += entry->weight;
		sum->cpu_time += entry->cpu_time;
	}
	if (scan->query->children)
		link_entry(counter, group, entry);
	if (scan->parts.times_calls)
		count_timed_call(scan, entry);
}

void row_counter_init(struct row_counter *counter, const struct query *query)
{
	*counter = (struct row_counter){
		.links = zeroed_array(sizeof(struct entry_link)),
		.first_links = zeroed_array(sizeof(uint32_t)),
		.linked_groups = zeroed_array(sizeof(uint32_t)),
		.nodes = zeroed_array(sizeof(struct used_node)),
		.innermost_code_keys = zeroed_array(sizeof(uint32_t)),
		.sums = zeroed_array(sizeof(struct row_sum)),
		.touched_rows = zeroed_array(sizeof(uint32_t)),
		.times = g_ptr_array_new_with_free_func(call_times_unref),
		.code_key_rows = zeroed_array(sizeof(struct code_key_row)),
	};
	grouping_init(&counter->grouping, query, &counter->totals);
	counter->grouping.scan.visit = count;
	counter->grouping.scan.enter = enter;
	counter->grouping.scan.leave = leave;
}

void row_counter_clear(struct row_counter *counter)
{
	grouping_clear(&counter->grouping);
	g_array_unref(counter->code_key_rows);
	g_ptr_array_unref(counter->times);
	g_array_unref(counter->touched_rows);
	g_array_unref(counter->sums);
	g_array_unref(counter->innermost_code_keys);
	g_array_unref(counter->nodes);
	g_array_unref(counter->linked_groups);
	g_array_unref(counter->first_links);
	g_array_unref(counter->links);
}

void row_counter_run(struct row_counter *counter, struct history *history)
{
	grouping_run(&counter->grouping, history);
	if (counter->grouping.scan.parts.times_calls)
		count_under_way(counter, history);
	/* Like the grouping's cache, it is by the index of a location, which a sweep can reuse. */
	g_array_set_size(counter->innermost_code_keys, 0);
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
