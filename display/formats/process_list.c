#include "display/formats/process_list.h"

#include <json.h>

#include "display/text/escape.h"
#include "display/text/taskstats_columns.h"

#define AT(level) (1U << TASKS_##level)
#define TASKS (AT(PROCESSES) | AT(THREADS))
#define ALWAYS (~0U)

enum item {
	ITEM_SHARE,
	ITEM_CPU,
	ITEM_SAMPLES,
	ITEM_PID,
	ITEM_TID,
	ITEM_PROCESSES,
	ITEM_THREADS,
	ITEM_COUNTER,
	ITEM_COMM = ITEM_COUNTER + COUNTER_COUNT, /* names from here on */
	ITEM_CGROUP,
	ITEM_HOST,
	ITEM_DSO,
	ITEM_SYMBOL,
	ITEM_COUNT,
};

static const struct {
	const char *key;
	const char *title; /* NULL: not in text */
	unsigned int levels;
	enum sort_key value;
} items[ITEM_COUNT] = {
	[ITEM_SHARE] = { "self", "Share", ALWAYS },
	[ITEM_CPU] = { "cpu_percent", "CPU", ALWAYS },
	[ITEM_SAMPLES] = { "samples", NULL, ALWAYS },
	[ITEM_PID] = { "pid", "PID", TASKS, SORT_PID },
	[ITEM_TID] = { "tid", "TID", AT(THREADS), SORT_TID },
	[ITEM_PROCESSES] = { "processes", "Procs", ALWAYS },
	[ITEM_THREADS] = { "threads", "Thr", ALWAYS },
	[ITEM_COMM] = { "comm", "Command", TASKS, SORT_COMM },
	[ITEM_CGROUP] = { "cgroup", "Cgroup", AT(CGROUPS), SORT_CGROUP },
	[ITEM_HOST] = { "host", "Host", ALWAYS, SORT_HOST },
	[ITEM_DSO] = { "dso", NULL, ALWAYS, SORT_DSO },
	[ITEM_SYMBOL] = { "symbol", "Hottest function", ALWAYS, SORT_SYMBOL },
};

struct process_list {
	const struct event_info *info;
	const struct task_table *task_table;
	GPtrArray *rows; /* those to print */
	char figure[FIGURE_SIZE];
};

enum task_level process_list_level(const struct report_options *options)
{
	if (sort_order_has(&options->sort, SORT_TID))
		return TASKS_THREADS;
	return sort_order_has(&options->sort, SORT_CGROUP) ? TASKS_CGROUPS : TASKS_PROCESSES;
}

static bool is_counter(enum item item)
{
	return item >= ITEM_COUNTER && item < ITEM_COMM;
}

static bool has_item(const struct event_info *info, enum item item)
{
	if (item == ITEM_HOST)
		return info->run->several_hosts;
	return is_counter(item) ||
	       items[item].levels & 1U << process_list_level(&info->run->options);
}

static const char *key_of(enum item item)
{
	return is_counter(item) ? taskstats_column_key(item - ITEM_COUNTER) : items[item].key;
}

static const char *title_of(const struct event_info *info, enum item item)
{
	if (item == ITEM_CPU)
		return figures_know_cpu(info) ? figures_time_title(info) : NULL;
	return is_counter(item) ? taskstats_column_title(item - ITEM_COUNTER) : items[item].title;
}

static double percent_of(const struct process_list *list, const struct task_row *task,
			 enum item item)
{
	const struct totals *totals = &list->task_table->totals;

	return item == ITEM_SHARE ? figures_percent(task->row.self, totals->weight)
				  : figures_row_cpu(list->info, totals, &task->row);
}

/* The value for json and tsv, or NULL if it is not known. */
static const char *value_of(struct process_list *list, const struct task_row *task, enum item item)
{
	if (is_counter(item))
		return taskstats_column_known(task, item - ITEM_COUNTER)
			       ? figures_count(list->figure,
					       task->task_stats.values[item - ITEM_COUNTER])
			       : NULL;
	if (item == ITEM_CPU && !figures_know_cpu(list->info))
		return NULL;
	if (item <= ITEM_CPU)
		return figures_fixed(list->figure, percent_of(list, task, item), 2, "");
	if (item == ITEM_SAMPLES)
		return figures_count(list->figure, task->row.samples);
	if (item == ITEM_PROCESSES || item == ITEM_THREADS)
		return figures_count(list->figure,
				     item == ITEM_THREADS ? task->threads : task->processes);
	return task->row.values[items[item].value];
}

void process_list_print_tsv_heading(GString *out, const struct event_info *info)
{

	g_string_append(out, "time\tevent");
	for (enum item item = 0; item < ITEM_COUNT; item++)
		if (has_item(info, item))
			g_string_append_printf(out, "\t%s", key_of(item));
	g_string_append_c(out, '\n');
}

void process_list_print_tsv(GString *out, struct process_list *list, const struct report *report)
{
	for (size_t i = 0; i < list->rows->len; i++) {
		g_string_append(out, figures_time(list->figure, report->totals->wall_time));
		escape_tsv(g_string_append_c(out, '\t'), list->info->name);
		for (enum item item = 0; item < ITEM_COUNT; item++) {
			const char *value = value_of(list, list->rows->pdata[i], item);

			if (!has_item(list->info, item))
				continue;
			g_string_append_c(out, '\t');
			if (value && item >= ITEM_COMM)
				escape_tsv(out, value);
			else
				g_string_append(out, value ?: "-");
		}
		g_string_append_c(out, '\n');
	}
}

static struct json_object *new_number(const char *text)
{
	return json_object_new_double_s(g_ascii_strtod(text, NULL), text);
}

static struct json_object *new_json_row(struct process_list *list, const struct task_row *task)
{
	struct json_object *object = json_object_new_object();

	for (enum item item = 0; item < ITEM_COUNT; item++) {
		const char *value = value_of(list, task, item);

		if (!has_item(list->info, item))
			continue;
		if (value && item >= ITEM_COMM)
			json_add(object, key_of(item), json_object_new_string(value));
		else
			json_add(object, key_of(item), value ? new_number(value) : NULL);
	}
	return object;
}

void process_list_print_json(GString *out, struct process_list *list, const struct report *report)
{
	struct json_object *object = json_new_report(report);
	struct json_object *missing = json_object_new_array(), *rows = json_object_new_array();
	double accounted = (double)list->task_table->accounted / NSEC_PER_SEC;

	json_add(object, "accounted_seconds",
		 new_number(figures_fixed(list->figure, accounted, 6, "")));
	for (enum taskstats_problem gap = 0; gap < TASKSTATS_PROBLEM_COUNT; gap++)
		if (list->task_table->problems & 1U << gap)
			json_object_array_add(missing,
					      json_object_new_string(taskstats_problem_text(gap)));
	json_add(object, "missing", missing);
	for (size_t i = 0; i < list->rows->len; i++)
		json_object_array_add(rows, new_json_row(list, list->rows->pdata[i]));
	json_add(object, "rows", rows);
	json_add_omitted(object, report);
	json_print_line(out, object);
}

/* Line 0 has the titles. Returns the width. */
static int make_cell(GString *cell, struct process_list *list, size_t line, enum item item)
{
	const struct task_row *task = line ? list->rows->pdata[line - 1] : NULL;
	const char *text;

	if (!task)
		text = title_of(list->info, item);
	else if (is_counter(item))
		text = taskstats_column_figure(list->figure, list->task_table, task,
					       item - ITEM_COUNTER);
	else if (item <= ITEM_CPU)
		text = figures_fixed(list->figure, percent_of(list, task, item), 1, "%");
	else
		text = value_of(list, task, item);
	escape_text(g_string_truncate(cell, 0), text ?: "-");
	return (int)text_width(cell->str);
}

void process_list_print_text(GString *out, struct process_list *list, const struct report *report)
{
	g_autoptr(GString) cell = g_string_new(NULL);
	size_t lines = list->rows->len ? list->rows->len + 1 : 0;
	int widths[ITEM_COUNT] = {};

	for (enum item item = 0; item < ITEM_COUNT; item++) {
		if (!has_item(list->info, item) || !title_of(list->info, item))
			continue;
		for (size_t line = 0; line < lines; line++) {
			int width = make_cell(cell, list, line, item);

			widths[item] = MAX(widths[item], width);
		}
	}
	text_print_summary(out, report);
	g_string_append_c(out, '\n');
	for (size_t line = 0; line < lines; line++) {
		for (enum item item = 0; item < ITEM_COUNT; item++) {
			int spare;

			if (!widths[item])
				continue;
			spare = widths[item] - make_cell(cell, list, line, item);
			if (item == ITEM_SYMBOL)
				g_string_append_printf(out, "%s\n", cell->str);
			else if (item >= ITEM_COMM)
				g_string_append_printf(out, "%s%*s  ", cell->str, spare, "");
			else
				g_string_append_printf(out, "%*s%s  ", spare, "", cell->str);
		}
	}
	text_print_omitted(out, &report->omitted, report->info, report->totals);
	g_string_append_c(out, '\n');
}

struct omitted_rows process_list_print(GString *out, const struct event_info *info,
				       const struct task_table *task_table)
{
	const struct report_options *options = &info->run->options;
	struct report report = { options, info, .totals = &task_table->totals };
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	struct process_list list = { info, task_table, .rows = rows };

	for (size_t i = 0; i < task_table->count; i++) {
		struct task_row *task = &task_table->tasks[i];

		if (rows->len < (options->limit ?: UINT_MAX) &&
		    figures_reach_limits(options, &task_table->totals, &task->row))
			g_ptr_array_add(rows, task);
		else
			omitted_add(&report.omitted, &task->row);
	}
	formats[options->settings->output.format]->print_processes(out, &list, &report);
	return report.omitted;
}
