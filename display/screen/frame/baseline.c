#include "display/screen/frame/baseline.h"

#include "display/screen/frame/window.h"
#include "display/screen/frame/zoom.h"

void baseline_drop(struct scene *scene)
{
	table_free(scene->baseline.table);
	g_free(scene->baseline.zoom);
	scene->baseline = (struct baseline){};
}

void baseline_toggle(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->must_ask = true;
	if (scene->baseline.marked) {
		baseline_drop(scene);
	} else if (scene->table->totals.span) {
		scene->baseline.marked = true;
		scene->baseline.query = scene->query;
		window_go_live(scene, 0);
	} else {
		scene_notify(scene, "This window is empty, and so no baseline.");
	}
}

struct query baseline_query(const struct scene *scene)
{
	struct query query = scene->query;

	query.from = scene->baseline.query.from;
	query.to = scene->baseline.query.to;
	query.children = false;
	return query;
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

static bool asks_the_same(const struct baseline *baseline, const struct query *query,
			  const char *zoom)
{
	const struct query *asked = &baseline->query;

	return baseline->table && !strcmp(baseline->zoom, zoom) && asked->event == query->event &&
	       sort_order_equal(&asked->sort, &query->sort) &&
	       asked->filter.hide_kernel == query->filter.hide_kernel &&
	       asked->filter.hide_user == query->filter.hide_user;
}

/* It is asked again while the history has all of it, since names may still come. */
static bool renew(struct scene *scene, struct history *history)
{
	struct baseline *baseline = &scene->baseline;
	g_autofree char *zoom = zoom_describe(scene);
	struct query query = baseline_query(scene);
	struct table *table = query_table(history, &query);
	bool kept = asks_the_same(baseline, &query, zoom);

	if (!table->totals.span || (kept && table->totals.span < baseline->table->totals.span)) {
		table_free(table);
		return kept;
	}
	baseline_drop(scene);
	*baseline = (struct baseline){ true, query, table, g_steal_pointer(&zoom) };
	return true;
}

void baseline_compare(struct scene *scene, struct history *history)
{
	if (!scene->baseline.marked)
		return;
	if (renew(scene, history)) {
		subtract(scene, scene->baseline.table);
		return;
	}
	baseline_drop(scene);
	scene_notify(scene, "The baseline is dropped: --history no longer holds its samples.");
}
