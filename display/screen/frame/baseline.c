#include "display/screen/frame/baseline.h"

#include "display/screen/frame/window.h"
#include "display/screen/tables/functions.h"

static void set_marked(struct scene *scene, bool marked)
{
	scene->baseline.marked = marked;
	functions_choose_columns(scene);
	scene->must_ask = true;
}

void baseline_toggle(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->baseline.from = scene->query.from;
	scene->baseline.to = scene->query.to;
	set_marked(scene, !scene->baseline.marked);
	if (scene->baseline.marked)
		window_go_live(scene, 0);
}

static double figure_of(const struct scene *scene, const struct table *table, const struct row *row)
{
	return figures_absolute(scene->info, &table->totals, row->self);
}

static void subtract(struct scene *scene, const struct table *before)
{
	g_autoptr(GHashTable) rows = g_hash_table_new(row_hash, row_equal);
	struct table *table = scene->table;

	table->rows = g_renew(struct row, table->rows, table->count + before->count + 1);
	for (struct row *row = table->rows; row < table->rows + table->count; row++) {
		row->change = figure_of(scene, table, row);
		g_hash_table_add(rows, row);
	}
	for (size_t i = 0; i < before->count; i++) {
		const struct row *old = &before->rows[i];
		struct row *row = g_hash_table_lookup(rows, old);

		if (!row) {
			row = &table->rows[table->count++];
			*row = (struct row){ .kind = old->kind };
			memcpy(row->values, old->values, sizeof(row->values));
			row_acquire_values(row);
		}
		row->change -= figure_of(scene, before, old);
	}
}

void baseline_compare(struct scene *scene, struct history *history)
{
	struct query query = scene->query;
	struct table *before;

	if (!scene->baseline.marked)
		return;
	query.from = scene->baseline.from;
	query.to = scene->baseline.to;
	query.children = false;
	before = query_table(history, &query);
	scene->baseline.wall_time = before->totals.wall_time;
	if (before->totals.span)
		subtract(scene, before);
	else
		set_marked(scene, false);
	table_free(before);
}
