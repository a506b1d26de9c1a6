#include "display/screen/compare_mode.h"

#include "display/screen/time_window.h"
#include "display/screen/zoom.h"

void compare_mode_drop(struct ui_state *ui)
{
	table_free(ui->baseline.table);
	call_tree_free(ui->baseline.stacks);
	g_free(ui->baseline.zoom);
	ui->baseline = (struct compare_mode){};
}

void compare_mode_toggle(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->must_update = true;
	if (ui->baseline.marked) {
		compare_mode_drop(ui);
	} else if (ui->baseline_events) {
		ui->baseline.marked = true;
	} else if (ui->totals.span) {
		ui->baseline.marked = true;
		ui->baseline.query = ui->query;
		window_go_live(ui, 0);
	} else {
		ui_notify(ui, "This window is empty, and so no baseline.");
	}
}

const struct baseline_event *compare_mode_baseline_event(const struct ui_state *ui)
{
	return ui->baseline_events ? &ui->baseline_events[ui->info->index] : NULL;
}

static const struct event_info *baseline_info(const struct ui_state *ui)
{
	return ui->baseline_events ? compare_mode_baseline_event(ui)->info : ui->info;
}

struct history *compare_mode_history(const struct ui_state *ui, struct history *shown)
{
	return ui->baseline_events ? compare_mode_baseline_event(ui)->history : shown;
}

enum measure compare_mode_measure(const struct ui_state *ui)
{
	return change_measure(ui->info, baseline_info(ui));
}

double compare_mode_change(const struct ui_state *ui, const struct totals *now,
			   const struct row *row, const struct totals *before,
			   const struct row *row_before)
{
	enum measure measure = compare_mode_measure(ui);

	return change_figure_of_row(measure, (struct side){ ui->info, now }, row) -
	       change_figure_of_row(measure, (struct side){ baseline_info(ui), before },
				    row_before);
}

struct query compare_mode_query(const struct ui_state *ui)
{
	struct query query = ui->query;

	query.from = ui->baseline_events ? 0 : ui->baseline.query.from;
	query.to = ui->baseline_events ? UINT64_MAX : ui->baseline.query.to;
	query.event = baseline_info(ui)->index;
	query.children = false;
	return query;
}

static bool is_same_query(const struct compare_mode *baseline, const struct query *query,
			  const char *zoom)
{
	const struct query *asked = &baseline->query;

	return baseline->table && !strcmp(baseline->zoom, zoom) && asked->event == query->event &&
	       sort_order_equal(&asked->sort, &query->sort) &&
	       asked->filter.hide_kernel == query->filter.hide_kernel &&
	       asked->filter.hide_user == query->filter.hide_user;
}

/* A window is asked again while the history has all of it, since names may still come. */
static bool renew(struct ui_state *ui, struct history *history)
{
	struct compare_mode *baseline = &ui->baseline;
	g_autofree char *zoom = zoom_describe(ui);
	struct query query = compare_mode_query(ui);
	bool kept = is_same_query(baseline, &query, zoom);
	struct table *table;

	if (kept && ui->baseline_events)
		return true;
	table = query_table(history, &query);
	if (!ui->baseline_events &&
	    (!table->totals.span || (kept && table->totals.span < baseline->table->totals.span))) {
		table_free(table);
		return kept;
	}
	compare_mode_drop(ui);
	*baseline = (struct compare_mode){ true, query, table, g_steal_pointer(&zoom), NULL };
	return true;
}

/* A recording may be long, and does not change. */
static void sum_recorded_stacks(struct ui_state *ui)
{
	const struct baseline_event *baseline_event = compare_mode_baseline_event(ui);

	if (!baseline_event || !baseline_event->info->status->stacks || ui->baseline.stacks)
		return;
	ui->baseline.stacks = call_tree_new(CALLS_MARK_ENDS);
	call_tree_add(ui->baseline.stacks, baseline_event->history, &ui->baseline.query);
}

void compare_mode_invalidate(struct ui_state *ui)
{
	g_clear_pointer(&ui->baseline.table, table_free);
	ui->must_update = true;
}

void compare_mode_update(struct ui_state *ui, struct history *history)
{
	if (!ui->baseline.marked)
		return;
	if (change_lacks_objects(ui->info, baseline_info(ui), &ui->query)) {
		compare_mode_drop(ui);
		ui_notify(ui, "The comparison is off: folded stacks name no objects.");
		return;
	}
	if (renew(ui, compare_mode_history(ui, history))) {
		if (ui->view->needs_stacks)
			sum_recorded_stacks(ui);
		return;
	}
	compare_mode_drop(ui);
	ui_notify(ui, "The baseline is dropped: --history no longer holds its samples.");
}

void compare_mode_subtract(const struct ui_state *ui, struct table *table)
{
	if (ui->baseline.marked)
		change_subtract(table, ui->info, ui->baseline.table, baseline_info(ui));
}
