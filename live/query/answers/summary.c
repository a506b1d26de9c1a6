#include "live/query/answers/tree.h"
#include "live/query/counting.h"

/* Checked between ranges. Folding keeps a quarter, and the rows with many children. */
#define ROWS_MAX 65536

/* While ranges follow, a row that is not yet among the top may get there. */
#define SPARE_TREES 100
#define TREES_MAX 1000

/* Between ranges, a branch must hold one part in this many of all weight. */
#define BRANCH_PARTS 5000

struct summary {
	struct query query;
	struct counting counting;
	struct table *table;
	enum tree_direction direction;
	struct grouping planted; /* the rows that have a tree */
	GPtrArray *trees;	 /* by row of `planted` */
};

static void plant_nothing(struct summary *summary)
{
	grouping_init(&summary->planted, &summary->query, NULL);
	summary->trees = g_ptr_array_new_with_free_func((GDestroyNotify)tree_free);
}

struct summary *summary_new(const struct query *query, enum tree_direction direction)
{
	struct summary *summary = g_new0(struct summary, 1);

	summary->query = *query;
	summary->direction = direction;
	counting_init(&summary->counting, &summary->query);
	plant_nothing(summary);
	return summary;
}

void summary_free(struct summary *summary)
{
	g_ptr_array_unref(summary->trees);
	grouping_clear(&summary->planted);
	table_free(summary->table);
	counting_clear(&summary->counting);
	g_free(summary);
}

/* The children of merged rows overlap, so only their self is carried over. */
static void fold_rows(struct summary *summary)
{
	struct table *table = counting_table(&summary->counting, 0);
	struct grouping *grouping = &summary->counting.grouping;
	char *name = g_ref_string_new_intern(NAME_RARE), *number = g_ref_string_new_intern("-1");
	const struct sort_order *sort = &summary->query.sort;
	struct row rare = {};

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++)
		rare.values[*key] = sort_key_describe(sort, *key).numeric ? number : name;
	counting_clear(&summary->counting);
	counting_init(&summary->counting, &summary->query);
	summary->counting.totals = table->totals;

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
static void grow_trees(struct summary *summary, struct history *history, bool last)
{
	const struct table *table = summary->table;
	g_autoptr(GPtrArray) old_trees = summary->trees;
	struct grouping old = summary->planted;
	bool of_self = tree_is_of_self(summary->direction);

	plant_nothing(summary);
	for (size_t i = 0; i < table->count && (table->rows[i].self || !of_self); i++)
		*tree_of(&summary->planted, summary->trees, &table->rows[i]) =
			g_steal_pointer(tree_of(&old, old_trees, &table->rows[i]));
	grouping_clear(&old);
	trees_grow(history, &summary->query, summary->direction, table->rows, summary->trees->len,
		   (struct tree **)summary->trees->pdata);

	for (size_t i = 0; i < summary->trees->len; i++) {
		struct tree *tree = summary->trees->pdata[i];
		const struct row *row = &table->rows[i];
		uint64_t whole = of_self ? row->self : row->children;

		if (!last || tree->weight < whole)
			tree_fold(tree, last ? 0 : table->totals.weight / BRANCH_PARTS, whole,
				  of_self ? row->samples : samples_in(&table->totals, whole));
	}
}

void summary_add(struct summary *summary, struct history *history, uint64_t from, uint64_t to,
		 bool last)
{
	size_t limit = summary->query.limit;

	if (summary->counting.grouping.cells->len > ROWS_MAX)
		fold_rows(summary);
	table_free(summary->table);
	summary->query.from = from;
	summary->query.to = to;
	counting_run(&summary->counting, history);
	summary->table =
		counting_table(&summary->counting,
			       last ? limit : MIN(limit ?: TREES_MAX, TREES_MAX) + SPARE_TREES);
	if (summary->direction != TREE_NONE)
		grow_trees(summary, history, last);
}

const struct table *summary_table(const struct summary *summary)
{
	return summary->table;
}

struct tree *summary_callers(struct summary *summary, const struct row *row)
{
	struct tree **tree = tree_of(&summary->planted, summary->trees, row);

	if (!*tree)
		*tree = g_new0(struct tree, 1);
	return *tree;
}
