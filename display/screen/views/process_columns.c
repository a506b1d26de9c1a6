#include "display/screen/views/process_columns.h"

#include <math.h>
#include <stdlib.h>

#include "display/screen/compare_mode.h"
#include "display/text/taskstats_columns.h"

#define PERCENT_WIDTH 6 /* of 100.0% */
#define AT(level) (1U << TASKS_##level)
#define ALWAYS (~0U)

enum field {
	FIELD_CHANGE,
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
	FIELD_COUNTER,
	FIELD_PART = FIELD_COUNTER + COUNTER_COUNT,
	FIELD_HOTTEST,
	FIELD_OBJECT,
	FIELD_COUNT,
};

G_STATIC_ASSERT(FIELD_COUNT <= TABLE_WIDGET_COLUMNS_MAX);

/* The counters of each set of columns. The first has the hottest function instead. */
static const unsigned int sets[] = {
	0,
	COUNTER_BIT(CPU_WAIT) | COUNTERS_DELAYS,
	COUNTER_BIT(READ) | COUNTER_BIT(WRITTEN) | COUNTER_BIT(DISK_READ) |
		COUNTER_BIT(DISK_WRITTEN),
	COUNTER_BIT(VOLUNTARY) | COUNTER_BIT(FORCED) | COUNTER_BIT(RESIDENT),
};

/* Counters are figures at every level, and have no row. */
static const struct {
	const char *title;
	enum cell_kind kind;
	unsigned int levels;
	enum sort_key key; /* unless it is a figure */
} fields[FIELD_COUNT] = {
	[FIELD_CHANGE] = { "Change", CELL_FIGURE, ALWAYS },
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
	[FIELD_PART] = { "Part", CELL_FIGURE, ALWAYS },
	[FIELD_HOTTEST] = { "Hottest function", CELL_SYMBOL, ALWAYS, SORT_SYMBOL },
	[FIELD_OBJECT] = { "Object", CELL_EXTRA, ALWAYS, SORT_DSO },
};

static bool is_counter(enum field field)
{
	return field >= FIELD_COUNTER && field < FIELD_PART;
}

static unsigned int counters_shown(const struct task_layout *layout)
{
	return layout->wide && !layout->set ? ALWAYS : sets[layout->set];
}

static bool is_shown(const struct task_layout *layout, enum field field)
{
	if (is_counter(field))
		return counters_shown(layout) & 1U << (field - FIELD_COUNTER);
	if ((field == FIELD_HOST && !layout->info->run->several_hosts) ||
	    (field == FIELD_RATE && layout->info->run->untimed))
		return false;
	if (layout->set && (field == FIELD_CHANGE || field == FIELD_SHARE || field >= FIELD_PART))
		return false;
	return fields[field].levels & 1U << layout->level &&
	       field != (figures_know_cpu(layout->info) ? FIELD_RATE : FIELD_CPU);
}

static const char *title_of(const struct task_layout *layout, enum field field)
{
	if (is_counter(field))
		return taskstats_column_title(field - FIELD_COUNTER);
	if (field == FIELD_HOTTEST && layout->info->has_waits)
		return "Longest in";
	return field == FIELD_CPU ? figures_time_title(layout->info) : fields[field].title;
}

void task_layout_choose(struct task_layout *layout)
{
	layout->widget = (struct table_widget){ .cursor = layout->widget.cursor };
	for (enum field field = layout->compared ? FIELD_CHANGE : FIELD_SHARE; field < FIELD_COUNT;
	     field++) {
		if (!is_shown(layout, field))
			continue;
		layout->fields[layout->widget.count] = field;
		table_widget_add_column(&layout->widget, title_of(layout, field),
					fields[field].kind, field <= FIELD_CPU ? PERCENT_WIDTH : 0);
	}
}

void task_layout_next_set(struct task_layout *layout)
{
	layout->set = (layout->set + 1) % G_N_ELEMENTS(sets);
	task_layout_choose(layout);
}

static double amount_of(const struct task_row *member, enum field field)
{
	if (is_counter(field))
		return taskstats_column_known(member, field - FIELD_COUNTER)
			       ? (double)member->task_stats.values[field - FIELD_COUNTER]
			       : -1;
	if (field == FIELD_CHANGE)
		return fabs(member->row.change);
	if (field == FIELD_PROCESSES)
		return member->processes;
	if (field == FIELD_THREADS)
		return member->threads;
	if (field == FIELD_PART)
		return figures_percent(member->hottest, member->row.self);
	return (double)member->row.self;
}

static int compare_members(const void *left, const void *right, void *context)
{
	const struct task_row *a = *(void *const *)left, *b = *(void *const *)right;
	enum field field = GPOINTER_TO_INT(context);
	const char *one = a->row.values[fields[field].key] ?: "";
	const char *other = b->row.values[fields[field].key] ?: "";

	if (fields[field].kind == CELL_FIGURE)
		return (amount_of(a, field) < amount_of(b, field)) -
		       (amount_of(a, field) > amount_of(b, field));
	if (fields[field].kind == CELL_NUMBER)
		return (int)(strtol(one, NULL, 10) - strtol(other, NULL, 10));
	return g_ascii_strcasecmp(one, other);
}

void task_layout_sort(const struct task_layout *layout, GPtrArray *members)
{
	g_ptr_array_sort_with_data(members, compare_members,
				   GINT_TO_POINTER(layout->fields[layout->widget.sorted_by]));
}

static void fill_figure(const struct ui_state *ui, const struct task_table *task_table,
			const struct task_row *member, enum field field, struct table_cell *cell)
{
	const struct totals *totals = &task_table->totals;
	uint64_t weight = member->row.self;

	cell->text = cell->figure;
	if (is_counter(field)) {
		taskstats_column_figure(cell->figure, task_table, member, field - FIELD_COUNTER);
		cell->style = amount_of(member, field) > 0 ? STYLE_PLAIN : STYLE_FAINT;
	} else if (field == FIELD_PART && !member->row.values[SORT_SYMBOL]) {
		cell->text = "";
	} else if (field == FIELD_CHANGE) {
		change_format(cell->figure, compare_mode_measure(ui), member->row.change, 1);
	} else if (field == FIELD_SHARE) {
		figures_fixed(cell->figure, figures_percent(weight, totals->weight), 1, "%");
		cell->style = ui_share_style(ui, weight);
	} else if (field == FIELD_RATE) {
		figures_fixed(cell->figure, figures_per_second(totals, weight), 1, "");
	} else if (field == FIELD_CPU) {
		figures_fixed(cell->figure, figures_row_cpu(ui->info, totals, &member->row), 1,
			      "%");
	} else {
		figures_fixed(cell->figure, amount_of(member, field), 0,
			      field == FIELD_PART ? "%" : "");
	}
}

void task_layout_fill(const struct task_layout *layout, const struct ui_state *ui,
		      const struct task_table *task_table, const struct task_row *member,
		      int column, struct table_cell *cell)
{
	enum field field = layout->fields[column];

	if (fields[field].kind == CELL_FIGURE) {
		fill_figure(ui, task_table, member, field, cell);
		return;
	}
	cell->text = member->row.values[fields[field].key] ?: "";
	if (field == FIELD_HOTTEST || field == FIELD_OBJECT)
		cell->style = ui_code_style(member->row.kind);
	if (field == FIELD_PID && member->short_lived) {
		g_snprintf(cell->figure, FIGURE_SIZE, "%u ended", member->processes);
		cell->text = cell->figure;
		cell->style = STYLE_FAINT;
	}
}

const char *task_layout_explain(const struct task_layout *layout,
				const struct task_table *task_table)
{
	unsigned int gaps = counters_shown(layout) ? task_table->gaps : 0;

	if (!(counters_shown(layout) & COUNTERS_DELAYS))
		gaps &= ~(1U << TASKSTATS_DELAYS_OFF | 1U << TASKSTATS_DELAYS_LATE);
	return gaps ? taskstats_problem_text(g_bit_nth_lsf(gaps, -1)) : NULL;
}
