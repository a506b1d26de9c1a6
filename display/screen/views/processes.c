/* The processes view: who runs and who waits, by process, thread or cgroup. Display thread. */
#include <float.h>
#include <stdlib.h>

#include "display/screen/compare_mode.h"
#include "display/screen/ui_state.h"
#include "display/screen/widgets/row_cursor.h"
#include "display/screen/widgets/table_widget.h"
#include "display/screen/zoom.h"
#include "display/text/taskstats_columns.h"
#include "live/query/command_lines.h"
#include "live/query/task_table.h"

/* What the resources add to a task's line. */
struct task_resources {
	double cores;	  /* of the quota; 0 without one, and for a cgroup whose processes differ */
	double throttled; /* percent of the time */
	double growth;	  /* bytes a second */
};

struct task_layout {
	/* After a change to these, call task_layout_choose(). */
	const struct event_info *info;
	enum task_level level;
	bool compared;
	bool wide;	     /* the first set has the columns of all, as far as they fit */
	bool has_quotas;     /* some line has had one */
	bool has_throttling; /* and has hit it */

	GHashTable *resources; /* struct task_resources, by the text of a pid or by cgroup */
	unsigned int set;
	struct table_widget widget;
	int fields[TABLE_WIDGET_COLUMNS_MAX]; /* by widget column: its enum field */
};

#define PERCENT_WIDTH 6 /* of 100.0% */
#define COMMAND_LINE_AMPLE 32
#define AT(level) (1U << TASKS_##level)
#define ALWAYS (~0U)

enum field {
	FIELD_CHANGE,
	FIELD_BEFORE,
	FIELD_NOW,
	FIELD_SHARE,
	FIELD_CPU,
	FIELD_RATE,
	FIELD_HOST,
	FIELD_PID,
	FIELD_TID,
	FIELD_PROCESSES,
	FIELD_THREADS,
	FIELD_COMMAND,
	FIELD_CGROUP,
	FIELD_QUOTA,
	FIELD_THROTTLED,
	FIELD_COUNTER,
	FIELD_GROWTH = FIELD_COUNTER + COUNTER_COUNT,
	FIELD_COMMAND_LINE,
	FIELD_PART,
	FIELD_HOTTEST,
	FIELD_OBJECT,
	FIELD_COUNT,
};

G_STATIC_ASSERT(FIELD_COUNT <= TABLE_WIDGET_COLUMNS_MAX);

#define SET_COMMAND_LINES 4

/* The counters of each set of columns. The first has the hottest function instead. */
static const unsigned int sets[SET_COMMAND_LINES + 1] = {
	0,
	COUNTER_BIT(CPU_WAIT) | COUNTERS_DELAYS,
	COUNTER_BIT(READ) | COUNTER_BIT(WRITTEN) | COUNTER_BIT(DISK_READ) |
		COUNTER_BIT(DISK_WRITTEN),
	COUNTER_BIT(VOLUNTARY) | COUNTER_BIT(FORCED) | COUNTER_BIT(RESIDENT),
};

/* The counters have no entry here: they are figures at every level. */
static const struct {
	const char *title;
	enum cell_kind kind;
	unsigned int levels;
	enum sort_key key; /* unless it is a figure */
} fields[FIELD_COUNT] = {
	[FIELD_CHANGE] = { "Change", CELL_FIGURE, ALWAYS },
	[FIELD_BEFORE] = { "Before", CELL_FIGURE, ALWAYS },
	[FIELD_NOW] = { "Now", CELL_FIGURE, ALWAYS },
	[FIELD_SHARE] = { "Share", CELL_FIGURE, ALWAYS },
	[FIELD_CPU] = { "CPU", CELL_FIGURE, ALWAYS },
	[FIELD_RATE] = { "Rate/s", CELL_FIGURE, ALWAYS },
	[FIELD_HOST] = { "Host", CELL_NAME, ALWAYS, SORT_HOST },
	[FIELD_PID] = { "PID", CELL_NUMBER, AT(PROCESSES) | AT(THREADS), SORT_PID },
	[FIELD_TID] = { "TID", CELL_NUMBER, AT(THREADS), SORT_TID },
	[FIELD_PROCESSES] = { "Procs", CELL_FIGURE, AT(CGROUPS) },
	[FIELD_THREADS] = { "Thr", CELL_FIGURE, AT(PROCESSES) },
	[FIELD_COMMAND] = { "Command", CELL_NAME, AT(PROCESSES) | AT(THREADS), SORT_COMM },
	[FIELD_CGROUP] = { "Cgroup", CELL_SYMBOL, AT(CGROUPS), SORT_CGROUP },
	[FIELD_QUOTA] = { "Quota", CELL_FIGURE, ALWAYS },
	[FIELD_THROTTLED] = { "Throttled", CELL_FIGURE, ALWAYS },
	[FIELD_GROWTH] = { "Growth/s", CELL_FIGURE, ALWAYS },
	[FIELD_COMMAND_LINE] = { "Command line", CELL_SYMBOL, AT(PROCESSES) | AT(THREADS),
				 SORT_COMM },
	[FIELD_PART] = { "Part", CELL_FIGURE, ALWAYS },
	[FIELD_HOTTEST] = { "Hottest function", CELL_SYMBOL, ALWAYS, SORT_SYMBOL },
	[FIELD_OBJECT] = { "Object", CELL_EXTRA, ALWAYS, SORT_DSO },
};

static bool is_counter(enum field field)
{
	return field >= FIELD_COUNTER && field < FIELD_GROWTH;
}

static unsigned int counters_shown(const struct task_layout *layout)
{
	return layout->wide && !layout->set ? ALWAYS : sets[layout->set];
}

/* A quota stands with the waits for a CPU, and in the first set once it holds a task back. */
static bool shows_quota(const struct task_layout *layout, enum field field)
{
	if (!layout->set)
		return layout->wide ? layout->has_quotas : layout->has_throttling;
	return field == FIELD_QUOTA && layout->has_quotas &&
	       counters_shown(layout) & COUNTER_BIT(CPU_WAIT);
}

static bool is_shown(const struct task_layout *layout, enum field field)
{
	if (is_counter(field))
		return counters_shown(layout) & 1U << (field - FIELD_COUNTER);
	if (field == FIELD_GROWTH)
		return counters_shown(layout) & COUNTER_BIT(RESIDENT) &&
		       !layout->info->run->settings->input;
	if (field == FIELD_QUOTA || field == FIELD_THROTTLED)
		return shows_quota(layout, field);
	if (field == FIELD_COMMAND_LINE)
		return layout->set == SET_COMMAND_LINES;
	if (field == FIELD_COMMAND && layout->set == SET_COMMAND_LINES &&
	    layout->level == TASKS_PROCESSES)
		return false;
	if ((field == FIELD_HOST && !layout->info->run->several_hosts) ||
	    (field == FIELD_RATE && layout->info->run->untimed))
		return false;
	if (layout->set && (field <= FIELD_SHARE || field >= FIELD_PART))
		return false;
	/* These make room for the quota. */
	if (!layout->wide && shows_quota(layout, FIELD_THROTTLED) &&
	    (field == FIELD_THREADS || field == FIELD_PART))
		return false;
	/* Now stands in for them. */
	if (!layout->set && layout->compared && (field == FIELD_CPU || field == FIELD_RATE))
		return false;
	return fields[field].levels & 1U << layout->level &&
	       field != (figures_know_cpu(layout->info) ? FIELD_RATE : FIELD_CPU);
}

static bool is_optional(const struct task_layout *layout, enum field field)
{
	if (field == FIELD_QUOTA || field == FIELD_THROTTLED)
		return !layout->set && !layout->has_throttling;
	return !layout->set && (is_counter(field) || field == FIELD_GROWTH);
}

static const char *title_of(const struct task_layout *layout, enum field field)
{
	if (is_counter(field))
		return taskstats_column_title(field - FIELD_COUNTER);
	if (field == FIELD_HOTTEST && layout->info->has_waits)
		return "Longest in";
	return field == FIELD_CPU ? figures_time_title(layout->info) : fields[field].title;
}

/* The field that shows command lines, or FIELD_COUNT. Beside counters there is no room. */
static enum field command_line_field(const struct task_layout *layout)
{
	if (layout->set == SET_COMMAND_LINES)
		return FIELD_COMMAND_LINE;
	return !layout->set && layout->level == TASKS_PROCESSES ? FIELD_COMMAND : FIELD_COUNT;
}

static void task_layout_choose(struct task_layout *layout)
{
	layout->widget = (struct table_widget){ .cursor = layout->widget.cursor };
	for (enum field field = layout->compared ? FIELD_CHANGE : FIELD_SHARE; field < FIELD_COUNT;
	     field++) {
		struct table_column *column;

		if (!is_shown(layout, field))
			continue;
		column = &layout->widget.columns[layout->widget.count];
		layout->fields[layout->widget.count] = field;
		table_widget_add_column(&layout->widget, title_of(layout, field),
					fields[field].kind, field <= FIELD_CPU ? PERCENT_WIDTH : 0);
		column->optional = is_optional(layout, field);
		if (field == command_line_field(layout)) {
			column->kind = CELL_SYMBOL;
			column->ample = COMMAND_LINE_AMPLE;
		}
	}
}

static unsigned int task_layout_count_sets(const struct task_layout *layout)
{
	bool has_lines = fields[FIELD_COMMAND_LINE].levels & 1U << layout->level &&
			 !layout->info->run->settings->input;

	return SET_COMMAND_LINES + has_lines;
}

static void task_layout_next_set(struct task_layout *layout)
{
	layout->set = (layout->set + 1) % task_layout_count_sets(layout);
	task_layout_choose(layout);
}

static void take_resources(struct task_layout *layout, const struct process_row *process,
			   uint64_t span)
{
	const struct cgroup_limit *quota = process->limits[LIMIT_CPU];
	char *key = layout->level == TASKS_CGROUPS ? g_strdup(process->total.cgroup ?: "")
						   : g_strdup_printf("%d", process->total.pid);
	const struct task_resources *sibling = g_hash_table_lookup(layout->resources, key);
	struct task_resources sum = { quota ? quota_cores(quota) : 0,
				      quota ? 100 * quota_throttled_share(quota) : 0,
				      (double)process->total.growth * NSEC_PER_SEC / (double)span };

	if (sibling && (sibling->cores != sum.cores || sibling->throttled != sum.throttled))
		sum.cores = sum.throttled = 0;
	sum.growth += sibling ? sibling->growth : 0;
	g_hash_table_insert(layout->resources, key, g_memdup2(&sum, sizeof(sum)));
}

/* NULL if there are none. */
static const struct task_resources *resources_of(const struct task_layout *layout,
						 const struct task_row *task)
{
	const char *key = task->row.values[layout->level == TASKS_CGROUPS ? SORT_CGROUP : SORT_PID];

	return key ? g_hash_table_lookup(layout->resources, key) : NULL;
}

/* Columns that come stay, so that the table holds still. The order stays too. */
static void task_layout_take_resources(struct task_layout *layout,
				       const struct resource_table *resources,
				       const struct task_table *task_table)
{
	int before = layout->has_quotas + layout->has_throttling;
	int sorted = layout->fields[layout->widget.sorted_by];

	g_hash_table_remove_all(layout->resources);
	for (size_t i = 0; resources->span && i < resources->process_count; i++)
		if (resources->processes[i].total.is_target)
			take_resources(layout, &resources->processes[i], resources->span);
	for (size_t i = 0; i < task_table->count; i++) {
		const struct task_resources *own = resources_of(layout, &task_table->tasks[i]);

		layout->has_quotas |= own && own->cores > 0;
		layout->has_throttling |= own && own->throttled >= 1;
	}
	if (layout->has_quotas + layout->has_throttling == before)
		return;
	task_layout_choose(layout);
	for (int column = 0; column < layout->widget.count; column++)
		if (layout->fields[column] == sorted)
			layout->widget.sorted_by = column;
}

static bool is_resource(enum field field)
{
	return field == FIELD_QUOTA || field == FIELD_THROTTLED || field == FIELD_GROWTH;
}

/* -DBL_MAX for none. */
static double resource_of(const struct task_resources *own, enum field field)
{
	if (own && field == FIELD_GROWTH)
		return own->growth;
	if (!own || own->cores <= 0)
		return -DBL_MAX;
	return field == FIELD_QUOTA ? own->cores : own->throttled;
}

static double amount_of(const struct task_layout *layout, const struct task_row *task,
			enum field field)
{
	if (is_resource(field))
		return resource_of(resources_of(layout, task), field);
	if (is_counter(field))
		return taskstats_column_known(task, field - FIELD_COUNTER)
			       ? (double)task->task_stats.values[field - FIELD_COUNTER]
			       : -1;
	if (field == FIELD_CHANGE)
		return change_size(task->row.change);
	if (field == FIELD_BEFORE || field == FIELD_NOW)
		return field == FIELD_NOW ? task->row.change.now : task->row.change.before;
	if (field == FIELD_PROCESSES)
		return task->processes;
	if (field == FIELD_THREADS)
		return task->threads;
	if (field == FIELD_PART)
		return figures_percent(task->hottest, task->row.self);
	return (double)task->row.self;
}

static int compare_tasks(const void *left, const void *right, void *context)
{
	const struct task_row *a = *(void *const *)left, *b = *(void *const *)right;
	const struct task_layout *layout = context;
	enum field field = layout->fields[layout->widget.sorted_by];
	const char *one = a->row.values[fields[field].key] ?: "";
	const char *other = b->row.values[fields[field].key] ?: "";

	if (fields[field].kind == CELL_FIGURE)
		return (amount_of(layout, a, field) < amount_of(layout, b, field)) -
		       (amount_of(layout, a, field) > amount_of(layout, b, field));
	if (fields[field].kind == CELL_NUMBER)
		return (int)(strtol(one, NULL, 10) - strtol(other, NULL, 10));
	return g_ascii_strcasecmp(one, other);
}

/* Puts pointers to struct task_row in the order of the sorted column. */
static void task_layout_sort(const struct task_layout *layout, GPtrArray *tasks)
{
	g_ptr_array_sort_with_data(tasks, compare_tasks, (void *)layout);
}

static void fill_resource(const struct task_resources *own, enum field field,
			  struct table_cell *cell)
{
	double amount = resource_of(own, field);
	char size[FIGURE_SIZE];

	if (amount == -DBL_MAX) {
		cell->text = own ? "" : "-";
		cell->style = STYLE_FAINT;
	} else if (field == FIELD_QUOTA) {
		figures_fixed(cell->figure, amount, amount < 0.995 ? 2 : 1, "");
	} else if (field == FIELD_THROTTLED) {
		figures_fixed(cell->figure, amount, 0, "%");
		cell->style = amount >= 1 ? STYLE_WARNING : STYLE_FAINT;
	} else {
		g_snprintf(cell->figure, FIGURE_SIZE, "%s%s",
			   amount > 0	? "+"
			   : amount < 0 ? "-"
					: "",
			   taskstats_scale_figure(size, ABS(amount), 1024));
		cell->style = amount > 0 ? STYLE_PLAIN : STYLE_FAINT;
	}
}

static void fill_figure(const struct task_layout *layout, const struct ui_state *ui,
			const struct task_table *task_table, const struct task_row *task,
			enum field field, struct table_cell *cell)
{
	const struct totals *totals = &task_table->totals;
	uint64_t weight = task->row.self;

	cell->text = cell->figure;
	if (is_counter(field)) {
		taskstats_column_figure(cell->figure, task_table, task, field - FIELD_COUNTER);
		cell->style = amount_of(layout, task, field) > 0 ? STYLE_PLAIN : STYLE_FAINT;
	} else if (is_resource(field)) {
		fill_resource(resources_of(layout, task), field, cell);
	} else if (field == FIELD_PART && !task->row.values[SORT_SYMBOL]) {
		cell->text = "";
	} else if (field == FIELD_CHANGE) {
		comparison_change(cell->figure, ui->baseline.comparison, task->row.change, 1);
		cell->style = compare_mode_style(ui, task->row.change);
	} else if (field == FIELD_BEFORE || field == FIELD_NOW) {
		comparison_figure(cell->figure, ui->baseline.comparison,
				  amount_of(layout, task, field), 1);
	} else if (field == FIELD_SHARE) {
		figures_fixed(cell->figure, figures_percent(weight, totals->weight), 1, "%");
		cell->style = ui_share_style(ui, weight);
	} else if (field == FIELD_RATE) {
		figures_fixed(cell->figure, figures_per_second(totals, weight), 1, "");
	} else if (field == FIELD_CPU) {
		figures_fixed(cell->figure, figures_row_cpu(ui->info, totals, &task->row), 1, "%");
	} else {
		figures_fixed(cell->figure, amount_of(layout, task, field), 0,
			      field == FIELD_PART ? "%" : "");
	}
}

static void task_layout_fill(const struct task_layout *layout, const struct ui_state *ui,
			     const struct task_table *task_table, const struct task_row *task,
			     int column, struct table_cell *cell)
{
	enum field field = layout->fields[column];

	if (fields[field].kind == CELL_FIGURE) {
		fill_figure(layout, ui, task_table, task, field, cell);
		return;
	}
	cell->text = task->row.values[fields[field].key] ?: "";
	if (field == FIELD_HOTTEST || field == FIELD_OBJECT)
		cell->style = ui_code_style(task->row.kind);
	if (field == FIELD_PID && task->short_lived) {
		g_snprintf(cell->figure, FIGURE_SIZE, "%u ended", task->processes);
		cell->text = cell->figure;
		cell->style = STYLE_FAINT;
	}
}

/* The gravest reason for a dash or a low figure among the columns shown, or NULL. */
static const char *task_layout_explain(const struct task_layout *layout,
				       const struct task_table *task_table)
{
	unsigned int problems = counters_shown(layout) ? task_table->problems : 0;

	/* The first set leaves out its columns of dashes. */
	if (!(sets[layout->set] & COUNTERS_DELAYS))
		problems &= ~(1U << TASKSTATS_DELAYS_OFF | 1U << TASKSTATS_DELAYS_LATE);
	return problems ? taskstats_problem_text(g_bit_nth_lsf(problems, -1)) : NULL;
}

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
	row_cursor_find(&view->row_cursor, view->lines->len);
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

	if (command_line_field(&view->layout) == FIELD_COUNT)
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
	if (field == command_line_field(&view->layout))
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
	spare = command_line_field(&view->layout) == FIELD_COMMAND && !ui->settings->input &&
		area.height >= SPARE_HEIGHT_MIN;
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
