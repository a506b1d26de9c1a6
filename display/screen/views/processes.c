#include "display/screen/views/processes.h"

#include "display/screen/compare_mode.h"
#include "display/screen/views/process_columns.h"
#include "display/screen/widgets/row_cursor.h"
#include "display/screen/zoom.h"

#define WIDE 180 /* columns of the screen */
#define NOTE_HEIGHT_MIN 6

struct processes {
	struct task_table *task_table;
	GPtrArray *lines; /* the members that are shown, in order */
	struct task_layout layout;
	struct row_cursor row_cursor;
};

/* What tells a member from the others, through a change of its name. */
static struct row task_of(const struct row *row)
{
	struct row task = {};

	task.values[SORT_HOST] = row->values[SORT_HOST];
	task.values[SORT_PID] = row->values[SORT_PID];
	task.values[SORT_TID] = row->values[SORT_TID];
	task.values[SORT_CGROUP] = row->values[SORT_CGROUP];
	task.values[SORT_COMM] = row->values[SORT_PID] ? NULL : row->values[SORT_COMM];
	return task;
}

static struct row identify(const void *lines, int line)
{
	const struct task_row *member = ((const GPtrArray *)lines)->pdata[line];

	return task_of(&member->row);
}

struct processes *processes_new(void)
{
	struct processes *view = g_new0(struct processes, 1);

	view->lines = g_ptr_array_new();
	view->row_cursor = (struct row_cursor){ &view->layout.widget.cursor, view->lines,
						.identify = identify };
	return view;
}

void processes_free(struct processes *view)
{
	row_cursor_clear(&view->row_cursor);
	g_ptr_array_unref(view->lines);
	task_table_free(view->task_table);
	g_free(view);
}

static const struct task_row *selected(const struct processes *view)
{
	return view->lines->len ? view->lines->pdata[view->layout.widget.cursor.index] : NULL;
}

static void arrange(const struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct processes *view = ui->processes;

	g_ptr_array_set_size(view->lines, 0);
	for (size_t i = 0; i < view->task_table->count; i++)
		if (search_matches_row(&view->task_table->members[i].row, wanted))
			g_ptr_array_add(view->lines, &view->task_table->members[i]);
	task_layout_sort(&view->layout, view->lines);
	row_cursor_find(&view->row_cursor, view->lines->len);
}

static GHashTable *index_by_task(const struct task_table *task_table, struct row *keys)
{
	GHashTable *index = g_hash_table_new(row_hash, row_equal);

	for (size_t i = 0; i < task_table->count; i++) {
		keys[i] = task_of(&task_table->members[i].row);
		g_hash_table_insert(index, &keys[i], &task_table->members[i]);
	}
	return index;
}

/* False if the history no longer has the baseline. */
static bool compare(const struct ui_state *ui, struct history *history)
{
	const struct task_table *now = ui->processes->task_table;
	struct query query = compare_mode_query(ui);
	struct task_table *before = query_task_table(compare_mode_history(ui, history), &query,
						     ui->processes->layout.level);
	g_autofree struct row *keys = g_new(struct row, before->count);
	g_autoptr(GHashTable) index = index_by_task(before, keys);
	bool held = ui->baseline_events || before->totals.span;

	for (struct task_row *member = now->members; held && member < now->members + now->count;
	     member++) {
		struct row task = task_of(&member->row);
		const struct task_row *old = g_hash_table_lookup(index, &task);

		member->row.change =
			compare_mode_change(ui, &now->totals, &member->row, &before->totals,
					    old ? &old->row : &(struct row){});
	}
	task_table_free(before);
	return held;
}

static void processes_update(struct ui_state *ui, struct history *history)
{
	struct processes *view = ui->processes;
	struct task_layout *layout = &view->layout;
	bool compared;

	task_table_free(view->task_table);
	view->task_table = query_task_table(history, &ui->query, layout->level);
	compared = ui->baseline.marked && compare(ui, history);
	if (!layout->widget.count || layout->compared != compared || layout->info != ui->info) {
		layout->compared = compared;
		layout->info = ui->info;
		task_layout_choose(layout);
	}
	arrange(ui);
}

static void processes_search(struct ui_state *ui)
{
	ui->processes->row_cursor.following &= !ui->search->len;
	arrange(ui);
}

void processes_next_level(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct processes *view = ui->processes;

	view->layout.level = (view->layout.level + 1) % TASKS_LEVEL_COUNT;
	view->layout.widget = (struct table_widget){};
	view->row_cursor.following = false;
	ui->must_update = true;
}

void processes_next_set(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	task_layout_next_set(&ui->processes->layout);
	arrange(ui);
}

void processes_shift_sort(struct ui_state *ui, int step)
{
	table_widget_shift_sort(&ui->processes->layout.widget, step);
	arrange(ui);
}

static void fill(const struct ui_state *ui, int line, int column, struct table_cell *cell)
{
	const struct processes *view = ui->processes;

	task_layout_fill(&view->layout, ui, view->task_table, view->lines->pdata[line], column,
			 cell);
}

static void processes_draw(struct ui_state *ui, struct area area)
{
	struct processes *view = ui->processes;
	const char *note;

	if (view->layout.wide != (area.grid->width >= WIDE)) {
		view->layout.wide = !view->layout.wide;
		task_layout_choose(&view->layout);
		arrange(ui);
	}
	note = task_layout_explain(&view->layout, view->task_table);
	if (note && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 0, area.top + --area.height, area.grid->width, STYLE_WARNING,
			 note);
	table_widget_draw(&view->layout.widget, ui, area, view->lines->len, fill);
	if (!view->lines->len)
		ui_explain_empty(ui, area, "The filters hide every task.");
}

static void processes_move(struct ui_state *ui, enum motion motion)
{
	struct processes *view = ui->processes;

	row_cursor_move(&view->row_cursor, motion, view->lines->len);
}

static bool processes_point(struct ui_state *ui, int x, int y)
{
	struct processes *view = ui->processes;

	if (table_widget_point_at_title(&view->layout.widget, x, y))
		arrange(ui);
	return row_cursor_point(&view->row_cursor, y, view->lines->len);
}

static bool processes_selected(const struct ui_state *ui, struct row *row)
{
	const struct task_row *member = selected(ui->processes);

	if (!member)
		return false;
	*row = member->row;
	/* The list has every name as a comm, but only a thread's line has a thread's. */
	if (!row->values[SORT_TID])
		row->values[SORT_PROCESS] = g_steal_pointer(&row->values[SORT_COMM]);
	return true;
}

/* The search has found the task, and would now hide its functions. */
static void processes_open(struct ui_state *ui)
{
	struct row row;

	if (!processes_selected(ui, &row))
		return;
	zoom_into_task(ui, &row);
	g_string_truncate(ui->search, 0);
	ui_show(ui, &functions_view);
}

const struct view_ops processes_view = {
	.title = "Processes",
	.open_hint = "zoom",
	.compares = true,
	.search = processes_search,
	.update = processes_update,
	.draw = processes_draw,
	.move = processes_move,
	.open = processes_open,
	.back = ui_back,
	.point = processes_point,
	.selected = processes_selected,
};
