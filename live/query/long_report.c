#include "live/query/long_report.h"

#include "live/query/call_times.h"
#include "live/query/row_counter.h"

/* The bound, in rows, of which a group costs as much as several. It is checked between ranges. */
#define SIZE_MAX_ROWS 400000
#define ROWS_PER_GROUP 4

/* A caller with this part of all weight keeps its row, however little self it has. */
#define HEAVY_CALLER_PARTS 1024

/* While ranges follow, a row that is not yet among the top may get there. */
#define SPARE_TREES 100
#define TREES_MAX 1000

/* The listed stacks of an input may take this many times --history. */
#define LISTED_HISTORIES 2

struct long_report {
	struct query query;
	struct row_counter counter;
	size_t size_limit;
	uint64_t merged; /* weight */
	double shortened;
	struct table *table;
	struct row_trees *trees;
};

struct long_report *long_report_new(const struct query *query, enum tree_direction direction)
{
	struct long_report *report = g_new0(struct long_report, 1);

	report->query = *query;
	report->size_limit = SIZE_MAX_ROWS;
	report->trees = direction == TREE_NONE ? NULL : row_trees_new(direction);
	row_counter_init(&report->counter, &report->query);
	return report;
}

void long_report_free(struct long_report *report)
{
	row_trees_free(report->trees);
	table_free(report->table);
	row_counter_clear(&report->counter);
	g_free(report);
}

void long_report_set_threshold(struct long_report *report, double percent)
{
	if (report->trees)
		report->trees->threshold = percent;
}

static size_t size_of(const struct grouping *grouping)
{
	return grouping->cells->len + ROWS_PER_GROUP * (size_t)grouping->groups->len;
}

/* Rows that differ only in their group have no sample in common, so their children add up too. */
static void merge_light_rows(struct long_report *report)
{
	struct table *table = row_counter_table(&report->counter, 0);
	struct grouping *grouping = &report->counter.grouping;
	g_autoptr(GRefString) name = g_ref_string_new_intern(NAME_RARE);
	g_autoptr(GRefString) number = row_number(-1);
	const struct sort_order *sort = &report->query.sort;
	unsigned int qualifiers_version = grouping->qualifiers_version;

	row_counter_clear(&report->counter);
	row_counter_init(&report->counter, &report->query);
	grouping->qualifiers_version = qualifiers_version;
	report->counter.totals = table->totals;
	report->merged = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct row row = table->rows[i], merged = row, named;
		struct group_cell *cell;
		uint32_t index;

		for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
			if (row.values[key] && !grouping_key_is_of_code(key))
				merged.values[key] =
					sort_key_describe(sort, key).numeric ? number : name;
		/* Countless processes may be of a few programs, so the pid goes before the name. */
		named = merged;
		if (row.values[SORT_PID] && !grouping->code_mask)
			named.values[SORT_PROCESS] = row.values[SORT_PROCESS];
		if (i >= table->count / 2 &&
		    row.children <= table->totals.weight / HEAVY_CALLER_PARTS)
			row = row_equal(&row, &named) ? merged : named;
		report->merged +=
			row_equal(&row, &named) || row_equal(&row, &merged) ? row.self : 0;
		index = grouping_add(grouping, &row);
		if (row.times)
			call_times_merge(row_counter_times(&report->counter, index), row.times);
		cell = grouping_cell(grouping, index);
		cell->samples += row.samples;
		cell->self += row.self;
		cell->cpu_time += row.cpu_time;
		cell->children += row.children;
	}
	/* What is left may be mostly the functions' own rows, which never go. */
	report->size_limit = MAX(report->size_limit, size_of(grouping) / 4 * 5);
	table_free(table);
}

static void make_table(struct long_report *report, size_t limit)
{
	table_free(report->table);
	report->table = row_counter_table(&report->counter, limit);
}

static size_t count_rows_with_trees(const struct long_report *report)
{
	const struct table *table = report->table;
	size_t count = 0;

	while (count < table->count &&
	       (table->rows[count].self || !tree_is_of_self(report->trees->direction)))
		count++;
	return count;
}

/* Stacks that stay listed give every row its whole tree. A live run spares the memory for that. */
static void bound_trees(struct long_report *report, const struct settings *settings)
{
	if (settings->input && stack_list_bytes(report->trees->stacks) <=
				       LISTED_HISTORIES * settings->time.history_size)
		return;
	make_table(report, MIN(report->query.limit ?: TREES_MAX, TREES_MAX) + SPARE_TREES);
	row_trees_merge(report->trees, report->table->rows, count_rows_with_trees(report));
}

void long_report_add(struct long_report *report, struct history *history, uint64_t from,
		     uint64_t to, bool last)
{
	const struct grouping *grouping = &report->counter.grouping;

	if (size_of(grouping) > report->size_limit && grouping->groups->len > 1)
		merge_light_rows(report);
	report->query.from = from;
	report->query.to = to;
	row_counter_run(&report->counter, history);
	if (report->trees)
		row_trees_add(report->trees, history, &report->query);
	if (last)
		make_table(report, report->query.limit);
	if (report->trees && last)
		report->shortened =
			row_trees_finish(report->trees, report->table->rows,
					 count_rows_with_trees(report), &report->table->totals);
	else if (report->trees)
		bound_trees(report, history->settings);
}

const struct table *long_report_table(const struct long_report *report)
{
	return report->table;
}

const struct row_trees *long_report_trees(const struct long_report *report)
{
	return report->trees;
}

struct report_losses long_report_losses(const struct long_report *report)
{
	return (struct report_losses){
		(double)report->merged / (double)MAX(report->counter.totals.weight, 1),
		report->shortened,
	};
}
