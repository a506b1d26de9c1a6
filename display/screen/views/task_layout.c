#include "display/screen/views/task_layout.h"

#include <float.h>
#include <stdlib.h>

#include "display/screen/compare_mode.h"

/* What the resources add to a task's line. */
struct task_resources {
	double cores;	  /* of the quota; 0 without one, and for a cgroup whose processes differ */
	double throttled; /* percent of the time */
	double growth;	  /* bytes a second */
};

#define PERCENT_WIDTH 6 /* of 100.0% */
#define COMMAND_LINE_AMPLE 32
#define AT(level) (1U << TASKS_##level)
#define ALWAYS (~0U)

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
	if (field == FIELD_BEFORE || field == FIELD_NOW)
		return comparison_side_title(layout->info,
					     field == FIELD_NOW ? SIDE_NOW : SIDE_BEFORE);
	return field == FIELD_CPU ? figures_time_title(layout->info) : fields[field].title;
}

enum field task_layout_command_line_field(const struct task_layout *layout)
{
	if (layout->set == SET_COMMAND_LINES)
		return FIELD_COMMAND_LINE;
	return !layout->set && layout->level == TASKS_PROCESSES ? FIELD_COMMAND : FIELD_COUNT;
}

void task_layout_choose(struct task_layout *layout)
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
		if (field == task_layout_command_line_field(layout)) {
			column->kind = CELL_SYMBOL;
			column->ample = COMMAND_LINE_AMPLE;
		}
	}
}

unsigned int task_layout_count_sets(const struct task_layout *layout)
{
	bool has_lines = fields[FIELD_COMMAND_LINE].levels & 1U << layout->level &&
			 !layout->info->run->settings->input;

	return SET_COMMAND_LINES + has_lines;
}

void task_layout_next_set(struct task_layout *layout)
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

void task_layout_take_resources(struct task_layout *layout, const struct resource_table *resources,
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

void task_layout_sort(const struct task_layout *layout, GPtrArray *tasks)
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

void task_layout_fill(const struct task_layout *layout, const struct ui_state *ui,
		      const struct task_table *task_table, const struct task_row *task, int column,
		      struct table_cell *cell)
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

const char *task_layout_explain(const struct task_layout *layout,
				const struct task_table *task_table)
{
	unsigned int problems = counters_shown(layout) ? task_table->problems : 0;

	/* The first set leaves out its columns of dashes. */
	if (!(sets[layout->set] & COUNTERS_DELAYS))
		problems &= ~(1U << TASKSTATS_DELAYS_OFF | 1U << TASKSTATS_DELAYS_LATE);
	return problems ? taskstats_problem_text(g_bit_nth_lsf(problems, -1)) : NULL;
}
