#include "display/screen/frame/baseline.h"

#include "display/screen/frame/window.h"
#include "display/screen/frame/zoom.h"

void baseline_drop(struct scene *scene)
{
	table_free(scene->baseline.table);
	digest_free(scene->baseline.digest);
	g_free(scene->baseline.zoom);
	scene->baseline = (struct baseline){};
}

void baseline_toggle(struct scene *scene, int unused G_GNUC_UNUSED)
{
	scene->must_ask = true;
	if (scene->baseline.marked) {
		baseline_drop(scene);
	} else if (scene->counterparts) {
		scene->baseline.marked = true;
	} else if (scene->totals.span) {
		scene->baseline.marked = true;
		scene->baseline.query = scene->query;
		window_go_live(scene, 0);
	} else {
		scene_notify(scene, "This window is empty, and so no baseline.");
	}
}

const struct counterpart *baseline_counterpart(const struct scene *scene)
{
	return scene->counterparts ? &scene->counterparts[scene->info->event_index] : NULL;
}

static const struct session_info *baseline_info(const struct scene *scene)
{
	return scene->counterparts ? baseline_counterpart(scene)->info : scene->info;
}

struct history *baseline_history(const struct scene *scene, struct history *shown)
{
	return scene->counterparts ? baseline_counterpart(scene)->history : shown;
}

enum measure baseline_measure(const struct scene *scene)
{
	return change_measure(scene->info, baseline_info(scene));
}

double baseline_change(const struct scene *scene, const struct totals *now, const struct row *row,
		       const struct totals *before, const struct row *row_before)
{
	enum measure measure = baseline_measure(scene);

	return change_figure_of_row(measure, (struct side){ scene->info, now }, row) -
	       change_figure_of_row(measure, (struct side){ baseline_info(scene), before },
				    row_before);
}

struct query baseline_query(const struct scene *scene)
{
	struct query query = scene->query;

	query.from = scene->counterparts ? 0 : scene->baseline.query.from;
	query.to = scene->counterparts ? UINT64_MAX : scene->baseline.query.to;
	query.event = baseline_info(scene)->event_index;
	query.children = false;
	return query;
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

/* A window is asked again while the history has all of it, since names may still come. */
static bool renew(struct scene *scene, struct history *history)
{
	struct baseline *baseline = &scene->baseline;
	g_autofree char *zoom = zoom_describe(scene);
	struct query query = baseline_query(scene);
	bool kept = asks_the_same(baseline, &query, zoom);
	struct table *table;

	if (kept && scene->counterparts)
		return true;
	table = query_table(history, &query);
	if (!scene->counterparts &&
	    (!table->totals.span || (kept && table->totals.span < baseline->table->totals.span))) {
		table_free(table);
		return kept;
	}
	baseline_drop(scene);
	*baseline = (struct baseline){ true, query, table, g_steal_pointer(&zoom), NULL };
	return true;
}

/* A recording may be long, and does not change. */
static void digest_recording(struct scene *scene)
{
	const struct counterpart *counterpart = baseline_counterpart(scene);

	if (!counterpart || !counterpart->info->stacks || scene->baseline.digest)
		return;
	scene->baseline.digest = digest_new();
	digest_add(scene->baseline.digest, counterpart->history, &scene->baseline.query);
}

void baseline_outdate(struct scene *scene)
{
	g_clear_pointer(&scene->baseline.table, table_free);
	scene->must_ask = true;
}

void baseline_ask(struct scene *scene, struct history *history)
{
	if (!scene->baseline.marked)
		return;
	if (change_lacks_objects(scene->info, baseline_info(scene), &scene->query)) {
		baseline_drop(scene);
		scene_notify(scene, "The comparison is off: folded stacks name no objects.");
		return;
	}
	if (renew(scene, baseline_history(scene, history))) {
		if (scene->view->needs_stacks)
			digest_recording(scene);
		return;
	}
	baseline_drop(scene);
	scene_notify(scene, "The baseline is dropped: --history no longer holds its samples.");
}

void baseline_subtract(const struct scene *scene, struct table *table)
{
	if (scene->baseline.marked)
		change_subtract(table, scene->info, scene->baseline.table, baseline_info(scene));
}
