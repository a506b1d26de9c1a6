/* The processes view: who runs and who waits, by process, thread or cgroup. Display thread. */
#include <stdlib.h>

#include "display/screen/compare_mode.h"
#include "display/screen/views/task_layout.h"
#include "display/screen/widgets/row_cursor.h"
#include "display/screen/zoom.h"
#include "live/query/command_lines.h"

#define WIDE 110 /* columns of the screen */
#define NOTE_HEIGHT_MIN 6
#define SPARE_HEIGHT_MIN 12

struct processes {
	struct task_table *task_table;
	GPtrArray *lines; /* the tasks that are shown, in order */
	struct task_layout layout;
	struct row_cursor row_cursor;
	struct history *history;
	struct command_lines *command_lines;
	char *command; /* for the last cell to point to */
};

static struct processes *state_of(const struct ui_state *ui)
{
	return ui_view_state(ui, &processes_view);
}

/* The keys that identify a task, even after its name has changed. */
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
	const struct task_row *task = ((const GPtrArray *)lines)->pdata[line];

	return task_of(&task->row);
}

static void processes_init(void *state, const struct ui_state *ui G_GNUC_UNUSED)
{
	struct processes *view = state;

	view->lines = g_ptr_array_new();
	view->layout.resources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	view->command_lines = command_lines_new();
	view->row_cursor = (struct row_cursor){ &view->layout.widget.cursor, view->lines,
						.identify = identify };
}

static void processes_clear(void *state)
{
	struct processes *view = state;

	row_cursor_clear(&view->row_cursor);
	g_ptr_array_unref(view->lines);
	g_hash_table_unref(view->layout.resources);
	command_lines_free(view->command_lines);
	g_free(view->command);
	task_table_free(view->task_table);
}

static const struct task_row *selected(const struct processes *view)
{
	return view->lines->len ? view->lines->pdata[view->layout.widget.cursor.index] : NULL;
}

static void arrange(const struct ui_state *ui)
{
	g_autofree char *wanted = g_utf8_casefold(ui->search->str, -1);
	struct processes *view = state_of(ui);

	g_ptr_array_set_size(view->lines, 0);
	for (size_t i = 0; i < view->task_table->count; i++)
		if (search_matches_row(&view->task_table->tasks[i].row, wanted))
			g_ptr_array_add(view->lines, &view->task_table->tasks[i]);
	task_layout_sort(&view->layout, view->lines);
	row_cursor_find(&view->row_cursor, view->lines->len, ui->by_key);
}

static void processes_update(struct ui_state *ui, struct history *history)
{
	struct processes *view = state_of(ui);
	struct task_layout *layout = &view->layout;
	bool compared;

	task_table_free(view->task_table);
	view->task_table = query_task_table(history, &ui->query, layout->level);
	compared = compare_mode_join_tasks(ui, history, view->task_table, layout->level, task_of);
	if (!layout->widget.count || layout->compared != compared || layout->info != ui->info) {
		layout->compared = compared;
		layout->info = ui->info;
		task_layout_choose(layout);
	}
	task_layout_take_resources(layout, ui->resources, view->task_table);
	view->history = history;
	arrange(ui);
}

static void processes_search(struct ui_state *ui)
{
	state_of(ui)->row_cursor.following &= !ui->search->len;
	arrange(ui);
}

static bool processes_searched_keys(const struct ui_state *ui, struct sort_order *keys)
{
	static const struct sort_order by_level[TASKS_LEVEL_COUNT] = {
		[TASKS_PROCESSES] = { { SORT_PROCESS, SORT_PID, SORT_DSO, SORT_SYMBOL }, 4 },
		[TASKS_THREADS] = { { SORT_COMM, SORT_PID, SORT_TID, SORT_DSO, SORT_SYMBOL }, 5 },
		[TASKS_CGROUPS] = { { SORT_CGROUP, SORT_DSO, SORT_SYMBOL }, 3 },
	};

	*keys = by_level[state_of(ui)->layout.level];
	return false;
}

static void processes_next_level(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	struct processes *view = state_of(ui);

	view->layout.level = (view->layout.level + 1) % TASKS_LEVEL_COUNT;
	view->layout.set %= task_layout_count_sets(&view->layout);
	view->layout.widget = (struct table_widget){};
	view->row_cursor.following = false;
	ui->must_update = true;
}

static void processes_next_set(struct ui_state *ui, int unused G_GNUC_UNUSED)
{
	task_layout_next_set(&state_of(ui)->layout);
	arrange(ui);
}

static void processes_shift_sort(struct ui_state *ui, int step)
{
	table_widget_shift_sort(&state_of(ui)->layout.widget, step);
	arrange(ui);
}

/* 0 for a line of several processes. */
static int32_t pid_of(const struct task_row *task)
{
	return (int32_t)strtol(task->row.values[SORT_PID] ?: "", NULL, 10);
}

/* For the lines that can be on the screen once it has scrolled to the cursor. */
static void request_command_lines(const struct ui_state *ui, int height)
{
	const struct processes *view = state_of(ui);
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int32_t));
	int cursor = view->layout.widget.cursor.index;

	if (task_layout_command_line_field(&view->layout) == FIELD_COUNT)
		return;
	for (int i = MAX(cursor - height, 0); i < MIN(cursor + height, (int)view->lines->len);
	     i++) {
		int32_t pid = pid_of(view->lines->pdata[i]);

		if (pid > 0)
			g_array_append_val(pids, pid);
	}
	command_lines_request(view->command_lines, view->history, pids, ui->query.to);
}

/* NULL if it is not known. A thread's line does not have the name of its process. */
static const char *command_line_of(const struct ui_state *ui, const struct task_row *task)
{
	const char *comm = task->row.values[SORT_TID] ? NULL : task->row.values[SORT_COMM];

	if (task->short_lived)
		return NULL;
	return command_lines_find(state_of(ui)->command_lines, pid_of(task), comm, ui->query.to);
}

/* Its column has little room, and the end of a title tells the most. It goes below `area`. */
static void draw_selected_command(const struct ui_state *ui, struct area area)
{
	const struct processes *view = state_of(ui);
	const struct task_row *task = selected(view);
	const char *line = task ? command_line_of(ui, task) : NULL;
	g_autofree char *text =
		line ? command_line_abridge(line, task->row.values[SORT_COMM]) : NULL;

	for (int column = 0; text && column < view->layout.widget.count; column++)
		if (view->layout.fields[column] == FIELD_COMMAND &&
		    view->layout.widget.columns[column].width < grid_measure(area.grid, text))
			grid_put(area.grid, 0, area.top + area.height, area.grid->width,
				 STYLE_FAINT, text);
}

static void fill_command_line(const struct ui_state *ui, const struct task_row *task,
			      enum field field, struct table_cell *cell)
{
	struct processes *view = state_of(ui);
	const char *line = command_line_of(ui, task);

	if (!line) {
		cell->style = field == FIELD_COMMAND_LINE ? STYLE_FAINT : cell->style;
		return;
	}
	cell->verbatim = true;
	cell->text = line;
	if (field == FIELD_COMMAND) {
		g_free(view->command);
		cell->text = view->command =
			command_line_abridge(line, task->row.values[SORT_COMM]);
	}
	cell->head = command_line_title_head(cell->text);
}

static void fill(const struct ui_state *ui, int line, int column, struct table_cell *cell)
{
	const struct processes *view = state_of(ui);
	enum field field = view->layout.fields[column];

	task_layout_fill(&view->layout, ui, view->task_table, view->lines->pdata[line], column,
			 cell);
	if (field == task_layout_command_line_field(&view->layout))
		fill_command_line(ui, view->lines->pdata[line], field, cell);
}

static void processes_draw(struct ui_state *ui, struct area area)
{
	struct processes *view = state_of(ui);
	const char *note;
	bool spare;

	if (view->layout.wide != (area.grid->width >= WIDE)) {
		view->layout.wide = !view->layout.wide;
		task_layout_choose(&view->layout);
		arrange(ui);
	}
	note = task_layout_explain(&view->layout, view->task_table);
	if (note && area.height >= NOTE_HEIGHT_MIN)
		grid_put(area.grid, 0, area.top + --area.height, area.grid->width, STYLE_WARNING,
			 note);
	spare = task_layout_command_line_field(&view->layout) == FIELD_COMMAND &&
		!ui->settings->input && area.height >= SPARE_HEIGHT_MIN;
	area.height -= spare;
	request_command_lines(ui, area.height);
	table_widget_draw(&view->layout.widget, ui, area, view->lines->len, fill);
	if (spare)
		draw_selected_command(ui, area);
	if (!view->lines->len)
		ui_explain_empty(ui, area, "The filters hide every task.");
}

static void processes_move(struct ui_state *ui, enum motion motion)
{
	struct processes *view = state_of(ui);

	row_cursor_move(&view->row_cursor, motion, view->lines->len);
}

static bool processes_point(struct ui_state *ui, int x, int y)
{
	struct processes *view = state_of(ui);

	if (table_widget_point_at_title(&view->layout.widget, x, y))
		arrange(ui);
	return row_cursor_point(&view->row_cursor, y, view->lines->len);
}

static bool processes_selected(const struct ui_state *ui, struct row *row)
{
	const struct task_row *task = selected(state_of(ui));

	if (!task)
		return false;
	*row = task->row;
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

/* clang-format off */
static const struct binding keys[] = {
	{ { 'v' }, "v", "List processes, threads or cgroups", processes_next_level, .hint = "threads, cgroups" },
	{ { 'w' }, "w", "Show waits, I/O, memory, command lines or functions", processes_next_set, .hint = "waits, I/O" },
	{ { 's', '>', INPUT_RIGHT }, "s > Right", "Sort by the next column", processes_shift_sort, .argument = 1 },
	{ { '<', INPUT_LEFT }, "< Left", "Sort by the previous column", processes_shift_sort, .argument = -1 },
	{},
};
/* clang-format on */

const struct view_ops processes_view = {
	.title = "Processes",
	.keys = keys,
	.state_size = sizeof(struct processes),
	.init = processes_init,
	.clear = processes_clear,
	.open_hint = "zoom",
	.ignores_names = true,
	.compares = true,
	.redraws_on_load = true,
	.search = processes_search,
	.searched_keys = processes_searched_keys,
	.update = processes_update,
	.draw = processes_draw,
	.move = processes_move,
	.open = processes_open,
	.back = ui_back,
	.point = processes_point,
	.selected = processes_selected,
};
