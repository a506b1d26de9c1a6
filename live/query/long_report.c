#include "live/query/row_counter.h"
#include "live/query/row_trees.h"

/* Checked between ranges. Folding keeps a quarter, and the rows with many children. */
#define ROWS_MAX 65536

/* While ranges follow, a row that is not yet among the top may get there. */
#define SPARE_TREES 100
#define TREES_MAX 1000

/* Between ranges, a branch must hold one part in this many of all weight. */
#define BRANCH_PARTS 5000

struct long_report {
	struct query query;
	struct row_counter counter;
	struct table *table;
	enum tree_direction direction;
	struct grouping planted; /* the rows that have a tree */
	GPtrArray *trees;	 /* by row of `planted` */
};

static void plant_nothing(struct long_report *report)
{
	grouping_init(&report->planted, &report->query, NULL);
	report->trees = g_ptr_array_new_with_free_func((GDestroyNotify)tree_free);
}

struct long_report *long_report_new(const struct query *query, enum tree_direction direction)
{
	struct long_report *report = g_new0(struct long_report, 1);

	report->query = *query;
	report->direction = direction;
	row_counter_init(&report->counter, &report->query);
	plant_nothing(report);
	return report;
}

void long_report_free(struct long_report *report)
{
	g_ptr_array_unref(report->trees);
	grouping_clear(&report->planted);
	table_free(report->table);
	row_counter_clear(&report->counter);
	g_free(report);
}

/* The children of merged rows overlap, so only their self is carried over. */
static void fold_rows(struct long_report *report)
{
	struct table *table = row_counter_table(&report->counter, 0);
	struct grouping *grouping = &report->counter.grouping;
	char *name = g_ref_string_new_intern(NAME_RARE), *number = g_ref_string_new_intern("-1");
	const struct sort_order *sort = &report->query.sort;
	struct row rare = {};

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		rare.values[*key] = sort_key_describe(sort, *key).numeric ? number : name;
	row_counter_clear(&report->counter);
	row_counter_init(&report->counter, &report->query);
	report->counter.totals = table->totals;

	for (size_t i = 0; i < table->count; i++) {
		const struct row *row = &table->rows[i];
		bool kept =
			i < ROWS_MAX / 4 || row->children > table->totals.weight / ROWS_MAX * 64;
		uint32_t index = grouping_add(grouping, kept ? row : &rare);
		struct group_cell *cell = grouping_cell(grouping, index);

		cell->samples += row->samples;
		cell->self += row->self;
		cell->cpu_time += row->cpu_time;
		cell->children += kept ? row->children : row->self;
	}
	g_ref_string_release(number);
	g_ref_string_release(name);
	table_free(table);
}

static struct tree **tree_of(struct grouping *planted, GPtrArray *trees, const struct row *row)
{
	uint32_t index = grouping_add(planted, row);

	if (index >= trees->len)
		g_ptr_array_set_size(trees, index + 1);
	return (struct tree **)&trees->pdata[index];
}

/* No row counts the samples of its children. They are asked for only if its tree began late. */
static uint64_t samples_in(const struct totals *totals, uint64_t weight)
{
	return (unsigned __int128)weight * totals->samples / MAX(totals->weight, 1);
}

/* The top rows keep their trees or get one; the others lose theirs. */
static void grow_trees(struct long_report *report, struct history *history, bool last)
{
	const struct table *table = report->table;
	g_autoptr(GPtrArray) old_trees = report->trees;
	struct grouping old = report->planted;
	bool of_self = tree_is_of_self(report->direction);

	plant_nothing(report);
	for (size_t i = 0; i < table->count && (table->rows[i].self || !of_self); i++)
		*tree_of(&report->planted, report->trees, &table->rows[i]) =
			g_steal_pointer(tree_of(&old, old_trees, &table->rows[i]));
	grouping_clear(&old);
	trees_grow(history, &report->query, report->direction, table->rows, report->trees->len,
		   (struct tree **)report->trees->pdata);

	for (size_t i = 0; i < report->trees->len; i++) {
		struct tree *tree = report->trees->pdata[i];
		const struct row *row = &table->rows[i];
		uint64_t whole = of_self ? row->self : row->children;

		if (!last || tree->weight < whole)
			tree_fold(tree, last ? 0 : table->totals.weight / BRANCH_PARTS, whole,
				  of_self ? row->samples : samples_in(&table->totals, whole));
	}
}

void long_report_add(struct long_report *report, struct history *history, uint64_t from,
		     uint64_t to, bool last)
{
	size_t limit = report->query.limit;

	if (report->counter.grouping.cells->len > ROWS_MAX)
		fold_rows(report);
	table_free(report->table);
	report->query.from = from;
	report->query.to = to;
	row_counter_run(&report->counter, history);
	report->table = row_counter_table(
		&report->counter, last ? limit : MIN(limit ?: TREES_MAX, TREES_MAX) + SPARE_TREES);
	if (report->direction != TREE_NONE)
		grow_trees(report, history, last);
}

const struct table *long_report_table(const struct long_report *report)
{
	return report->table;
}

struct tree *long_report_callers(struct long_report *report, const struct row *row)
{
	struct tree **tree = tree_of(&report->planted, report->trees, row);

	if (!*tree)
		*tree = g_new0(struct tree, 1);
	return *tree;
}
