#include "display/screen/compare_mode.h"

#include "display/screen/time_window.h"
#include "display/screen/zoom.h"

#define NOTABLE_PERCENT 1.0

/* NULL without --baseline. */
static const struct baseline_event *recording_of(const struct ui_state *ui)
{
	return ui->baseline_events ? &ui->baseline_events[ui->info->index] : NULL;
}

static const struct event_info *info_before(const struct ui_state *ui)
{
	return recording_of(ui) ? recording_of(ui)->info : ui->info;
}

static struct history *history_before(const struct ui_state *ui, struct history *shown)
{
	return recording_of(ui) ? recording_of(ui)->history : shown;
}

static void drop_results(struct compare_mode *mode)
{
	g_clear_pointer(&mode->table, table_free);
	g_clear_pointer(&mode->stacks, stack_list_unref);
	g_clear_pointer(&mode->zoom, g_free);
}

/* A view may still draw with the comparison, so that stays until the next update. */
void compare_mode_invalidate(struct ui_state *ui)
{
	ui->baseline.outdated = ui->must_update = true;
}

void compare_mode_drop(struct ui_state *ui)
{
	struct compare_mode *mode = &ui->baseline;

	drop_results(mode);
	comparison_free(mode->comparison);
	table_free(mode->names[SIDE_NOW]);
	table_free(mode->names[SIDE_BEFORE]);
	g_free(mode->warning);
	*mode = (struct compare_mode){};
	ui->query.drop_inlined = false;
}

void compare_mode_toggle(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	ui->must_update = true;
	if (ui->baseline.marked && ui->info->run->sides == SIDES_DELTA) {
		ui_notify(ui, "A delta profile has only changes to show.");
	} else if (ui->baseline.marked) {
		compare_mode_drop(ui);
	} else if (ui->baseline_events) {
		ui->baseline.marked = true;
		ui->baseline.query.to = UINT64_MAX;
	} else if (ui->totals.span) {
		ui->baseline.marked = true;
		ui->baseline.query = ui->query;
		window_go_live(ui, 0);
	} else {
		ui_notify(ui, "This window is empty, and so no baseline.");
	}
}

static struct comparison *compare(const struct ui_state *ui, const struct totals *now,
				  const struct totals *before)
{
	const struct compare_mode *mode = &ui->baseline;

	return comparison_new(
		&(struct comparison_side){ ui->info, *now, mode->names[SIDE_NOW] },
		&(struct comparison_side){ info_before(ui), *before, mode->names[SIDE_BEFORE] },
		recording_of(ui) ? recording_of(ui)->path : NULL);
}

static void set_comparison(struct ui_state *ui, const struct totals *now,
			   const struct totals *before)
{
	comparison_free(ui->baseline.comparison);
	ui->baseline.comparison = compare(ui, now, before);
}

/* ui->query, for the baseline's range and under the baseline's names. */
static struct query query_before(const struct ui_state *ui)
{
	const struct compare_mode *mode = &ui->baseline;
	struct query query = ui->query;

	query.from = mode->query.from;
	query.to = mode->query.to;
	query.event = info_before(ui)->index;
	query.children &= ui->info->run->sides == SIDES_DELTA;
	for (enum sort_key key = 0; mode->comparison && key < SORT_KEY_COUNT; key++)
		query.zoom[key] = diff_name_before(&mode->comparison->diff, key, query.zoom[key]);
	return query;
}

/* A recording is of another run, so its programs and functions may have other names. */
static void match_names(struct ui_state *ui, struct history *history)
{
	struct compare_mode *mode = &ui->baseline;
	struct query query = query_before(ui);

	g_clear_pointer(&mode->comparison, comparison_free);
	if (!mode->names[SIDE_BEFORE] || mode->outdated || mode->query.event != query.event) {
		drop_results(mode);
		table_free(mode->names[SIDE_BEFORE]);
		query = diff_names_query(&query);
		mode->names[SIDE_BEFORE] = query_table(recording_of(ui)->history, &query);
		mode->outdated = false;
	}
	query = diff_names_query(&ui->query);
	table_free(mode->names[SIDE_NOW]);
	mode->names[SIDE_NOW] = query_table(history, &query);
	set_comparison(ui, &ui->totals, &mode->names[SIDE_BEFORE]->totals);
}

/* The names of an old zoom may have been freed and their addresses reused, hence the text. */
static bool is_same_query(const struct compare_mode *mode, const struct query *query,
			  const char *zoom)
{
	const struct query *old = &mode->query;

	return mode->table && !strcmp(mode->zoom, zoom) &&
	       !memcmp(old->zoom, query->zoom, sizeof(old->zoom)) && old->event == query->event &&
	       sort_order_equal(&old->sort, &query->sort) && old->children == query->children &&
	       old->filter.hide_kernel == query->filter.hide_kernel &&
	       old->filter.hide_user == query->filter.hide_user;
}

/* A window is queried again while the history has all of it, since names may still come. */
static bool update_table(struct ui_state *ui, struct history *history)
{
	struct compare_mode *mode = &ui->baseline;
	g_autofree char *zoom = zoom_describe(ui);
	struct query query = query_before(ui);
	bool same = is_same_query(mode, &query, zoom);
	struct table *table;

	if (same && recording_of(ui))
		return true;
	table = query_table(history_before(ui, history), &query);
	if (!recording_of(ui) &&
	    (!table->totals.span || (same && table->totals.span < mode->table->totals.span))) {
		table_free(table);
		return same;
	}
	drop_results(mode);
	mode->query = query;
	mode->table = table;
	mode->zoom = g_steal_pointer(&zoom);
	return true;
}

void compare_mode_update(struct ui_state *ui, struct history *history)
{
	struct compare_mode *mode = &ui->baseline;

	if (!mode->marked)
		return;
	g_clear_pointer(&mode->warning, g_free);
	if (comparison_lacks_objects(ui->info, info_before(ui), &ui->query)) {
		compare_mode_drop(ui);
		ui_notify(ui, "The comparison is off: folded stacks name no objects.");
		return;
	}
	if (recording_of(ui)) {
		ui->query.drop_inlined = recording_of(ui)->drop_inlined;
		match_names(ui, history);
	}
	if (!update_table(ui, history)) {
		compare_mode_drop(ui);
		ui_notify(ui, "The baseline is dropped: --history no longer holds its samples.");
	} else if (!recording_of(ui)) {
		set_comparison(ui, &ui->totals, &mode->table->totals);
	}
}

struct table *compare_mode_join_table(struct ui_state *ui, struct table *now)
{
	struct compare_mode *mode = &ui->baseline;
	struct table *joined;

	if (!mode->marked)
		return now;
	joined = diff_tables(&mode->comparison->diff, now, mode->table);
	mode->warning = comparison_describe_few_matches(mode->comparison, "rows", &ui->query.sort);
	table_free(now);
	return joined;
}

struct stack_list *compare_mode_stacks(struct ui_state *ui, struct history *history,
				       struct stack_list *now)
{
	struct compare_mode *mode = &ui->baseline;

	if (!mode->marked || !info_before(ui)->status->stacks)
		return NULL;
	/* A recording may be long, and does not change. */
	if (!recording_of(ui) || !mode->stacks) {
		const struct query query =
			recording_of(ui) ? mode->query : window_with_stacks(ui, query_before(ui));

		/* A window that was just marked is on both sides. */
		const bool is_now = !recording_of(ui) && query.from == now->query.from &&
				    query.to == now->query.to && query.event == now->query.event &&
				    !memcmp(query.zoom, now->query.zoom, sizeof(query.zoom));

		stack_list_unref(mode->stacks);
		mode->stacks = is_now ? stack_list_ref(now)
				      : query_stack_list(history_before(ui, history), &query,
							 STACKS_UNDER_COMMANDS);
	}
	if (recording_of(ui)) {
		diff_match_stacks(&mode->comparison->diff, now, mode->stacks);
		mode->warning = comparison_describe_few_matches(mode->comparison, "frames", NULL);
	} else if (mode->stacks->totals.span) {
		set_comparison(ui, &now->totals, &mode->stacks->totals);
	} else {
		return NULL;
	}
	return mode->stacks;
}

struct comparison *compare_mode_for_page(const struct ui_state *ui, struct history *history,
					 struct call_tree **before)
{
	const bool stacks = ui->info->status->stacks;
	struct query query = query_before(ui);

	if (stacks != info_before(ui)->status->stacks ||
	    stacks != window_has_stacks(ui, &ui->query))
		return NULL;
	if (stacks && !recording_of(ui))
		query = window_with_stacks(ui, query);
	*before = call_tree_new(stacks ? CALLS_MARK_ENDS : 0);
	call_tree_add(*before, history_before(ui, history), &query);
	call_tree_name_jit(*before);
	if (recording_of(ui) || (*before)->totals.span)
		return compare(ui, &ui->totals, &(*before)->totals);
	g_clear_pointer(before, call_tree_free);
	return NULL;
}

/* The rows borrow their names. */
static struct row *rows_of(const struct task_table *tasks,
			   struct row (*identify)(const struct row *))
{
	struct row *rows = g_new(struct row, tasks->count + 1);

	for (size_t i = 0; i < tasks->count; i++) {
		rows[i] = identify(&tasks->tasks[i].row);
		rows[i].self = tasks->tasks[i].row.self;
		rows[i].cpu_time = tasks->tasks[i].row.cpu_time;
	}
	return rows;
}

static struct row name_of_task(const struct row *row)
{
	return (struct row){ .values = { [SORT_COMM] = row->values[SORT_COMM] } };
}

/*
 * Sets the change of each task without a partner yet. By name, only if it has the name to itself.
 */
static void join_tasks(struct diff *diff, struct task_table *now, const struct task_table *before,
		       struct row (*identify)(const struct row *row))
{
	g_autofree struct row *rows = rows_of(now, identify);
	g_autofree struct row *old_rows = rows_of(before, identify);
	g_autoptr(GHashTable) index = g_hash_table_new(row_hash, row_equal);
	struct table *joined =
		diff_tables(diff, &(struct table){ .rows = rows, .count = now->count },
			    &(struct table){ .rows = old_rows, .count = before->count });

	for (size_t i = 0; i < joined->count; i++)
		g_hash_table_add(index, &joined->rows[i]);
	for (size_t i = 0; i < now->count; i++) {
		const struct row *row = g_hash_table_lookup(index, &rows[i]);
		struct change *change = &now->tasks[i].row.change;

		if (row && !change->before &&
		    (identify != name_of_task || row->self == rows[i].self))
			*change = row->change;
	}
	table_free(joined);
}

bool compare_mode_join_tasks(struct ui_state *ui, struct history *history, struct task_table *now,
			     enum task_level level, struct row (*identify)(const struct row *row))
{
	struct compare_mode *mode = &ui->baseline;
	const struct query query = query_before(ui);
	struct task_table *before;
	bool held;

	if (!mode->marked)
		return false;
	before = query_task_table(history_before(ui, history), &query, level);
	held = recording_of(ui) || before->totals.span;
	if (held && !recording_of(ui))
		set_comparison(ui, &now->totals, &before->totals);
	if (held)
		join_tasks(&mode->comparison->diff, now, before, identify);
	/* Ids differ from run to run. */
	if (recording_of(ui) && level != TASKS_CGROUPS)
		join_tasks(&mode->comparison->diff, now, before, name_of_task);
	mode->warning = comparison_describe_few_matches(mode->comparison, "tasks", NULL);
	task_table_free(before);
	return held;
}

enum style compare_mode_style(const struct ui_state *ui, struct change change)
{
	const struct comparison *comparison = ui->baseline.comparison;

	if (diff_is_noise(&comparison->diff, change))
		return STYLE_FAINT;
	if (change.now == change.before ||
	    !comparison_reaches_limit(comparison, change, NOTABLE_PERCENT))
		return STYLE_PLAIN;
	return change.now > change.before ? STYLE_HOT : STYLE_FALLEN;
}
