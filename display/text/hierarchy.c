#include "display/text/hierarchy.h"

#include "display/text/omitted_rows.h"
#include "live/query/call_times.h"

struct nesting {
	const struct sort_order *sort;
	const struct column *column;
	GArray *lines;
};

/* A line while its siblings are still being gathered. */
struct group {
	struct hierarchy_line line;
	GPtrArray *rows;
};

static void group_free(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->rows);
	g_free(group);
}

static struct group *group_new(const struct sort_order *sort, unsigned int level,
			       const struct row *first)
{
	struct group *group = g_new(struct group, 1);

	group->rows = g_ptr_array_new();
	group->line = (struct hierarchy_line){
		.level = level,
		.key = sort->keys[level],
		.value = first->values[sort->keys[level]],
		.is_leaf = level + 1 == sort->count,
		.first = first,
		.sums.kind = first->kind,
		.sums.times = level + 1 == sort->count ? first->times : NULL,
	};
	for (const enum sort_key *key = sort->keys; key <= sort->keys + level; key++)
		group->line.sums.values[*key] = first->values[*key];
	return group;
}

static void group_add(struct group *group, const struct row *row)
{
	struct row *sums = &group->line.sums;

	g_ptr_array_add(group->rows, (void *)row);
	group->line.call_time += row->times ? row->times->total : 0;
	sums->samples += row->samples;
	sums->self += row->self;
	sums->cpu_time += row->cpu_time;
	/* In a delta, a function's own change can be larger than that of all below it. */
	sums->children = group->rows->len == 1
				 ? row->children
				 : MAX(sums->self, MAX(sums->children, row->children));
	sums->children_fell = row->children_fell;
	sums->change.before += row->change.before;
	sums->change.now += row->change.now;
	if (row->kind != sums->kind)
		sums->kind = FRAME_NATIVE;
}

static bool has_cell(const struct hierarchy_line *line, const struct column *column)
{
	return column->unit == UNIT_NAME ? column->key == line->key
					 : line->is_leaf || column_adds_up(column);
}

static int compare_weights(const struct hierarchy_line *a, const struct hierarchy_line *b)
{
	if (a->call_time != b->call_time)
		return a->call_time < b->call_time ? 1 : -1;
	return (a->sums.self < b->sums.self) - (a->sums.self > b->sums.self);
}

static int compare_groups(const void *left, const void *right, void *column)
{
	const struct hierarchy_line *a = &(*(struct group *const *)left)->line;
	const struct hierarchy_line *b = &(*(struct group *const *)right)->line;
	int order = column && has_cell(a, column) ? column_compare(column, &a->sums, &b->sums) : 0;

	return order ?: compare_weights(a, b);
}

static void nest(const struct nesting *nesting, const struct row *const *rows, size_t count,
		 unsigned int level)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
	g_autoptr(GHashTable) by_value = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < count; i++) {
		const char *value = rows[i]->values[nesting->sort->keys[level]];
		struct group *group = g_hash_table_lookup(by_value, value);

		if (!group) {
			group = group_new(nesting->sort, level, rows[i]);
			g_hash_table_insert(by_value, (void *)value, group);
			g_ptr_array_add(groups, group);
		}
		group_add(group, rows[i]);
	}
	/* The sort is stable, so ties keep the order of their rows. */
	g_ptr_array_sort_with_data(groups, compare_groups, (void *)nesting->column);
	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];

		g_array_append_val(nesting->lines, group->line);
		if (!group->line.is_leaf)
			nest(nesting, (const struct row *const *)group->rows->pdata,
			     group->rows->len, level + 1);
	}
}

GArray *hierarchy_nest(const struct row *const *rows, size_t count, const struct sort_order *sort,
		       const struct column *column)
{
	GArray *lines = g_array_new(false, false, sizeof(struct hierarchy_line));

	nest(&(struct nesting){ sort, column, lines }, rows, count, 0);
	return lines;
}

static int compare_lines(const void *left, const void *right)
{
	const struct hierarchy_line *first = *(struct hierarchy_line *const *)left;
	const struct hierarchy_line *second = *(struct hierarchy_line *const *)right;
	const struct row *a = &first->sums, *b = &second->sums;

	if (change_size(a->change) != change_size(b->change))
		return change_size(a->change) < change_size(b->change) ? 1 : -1;
	return compare_weights(first, second)
		       ?: (a->children < b->children) - (a->children > b->children);
}

static void keep_only(GArray *lines, unsigned int level, const GPtrArray *chosen,
		      struct omitted_rows *omitted)
{
	struct hierarchy_line *all = (struct hierarchy_line *)lines->data;
	g_autofree bool *is_chosen = g_new0(bool, lines->len);
	bool keeping = true;
	size_t kept = 0;

	for (size_t i = 0; i < chosen->len; i++)
		is_chosen[(struct hierarchy_line *)chosen->pdata[i] - all] = true;
	for (size_t i = 0; i < lines->len; i++) {
		if (all[i].level <= level)
			keeping = all[i].level < level || is_chosen[i];
		if (keeping)
			all[kept++] = all[i];
		else if (all[i].is_leaf)
			omitted_add(omitted, &all[i].sums);
	}
	g_array_set_size(lines, kept);
}

struct omitted_rows hierarchy_trim(GArray *lines, const struct report_options *options,
				   const struct totals *totals, const struct comparison *comparison,
				   size_t limit)
{
	struct omitted_rows omitted = {};

	for (unsigned int level = 0; level < SORT_KEY_COUNT; level++) {
		g_autoptr(GPtrArray) chosen = g_ptr_array_new();

		for (size_t i = 0; i < lines->len; i++) {
			struct hierarchy_line *line =
				&g_array_index(lines, struct hierarchy_line, i);

			if (line->level == level &&
			    row_reaches_limits(options, totals, comparison, &line->sums))
				g_ptr_array_add(chosen, line);
		}
		if (limit && chosen->len > limit) {
			g_ptr_array_sort(chosen, compare_lines);
			g_ptr_array_set_size(chosen, limit);
		}
		keep_only(lines, level, chosen, &omitted);
	}
	return omitted;
}

const char *hierarchy_cell(const struct columns *columns, unsigned int index,
			   const struct totals *totals, const struct hierarchy_line *line,
			   char figure[FIGURE_SIZE])
{
	if (!has_cell(line, &columns->at[index]))
		return "";
	return columns_cell(columns, index, totals, &line->sums, figure);
}
