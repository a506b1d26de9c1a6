/*
 * The columns of the processes view: which are shown, their cells and their order. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"
#include "display/screen/widgets/table_widget.h"
#include "display/text/taskstats_columns.h"
#include "live/query/task_table.h"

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

void task_layout_choose(struct task_layout *layout);

unsigned int task_layout_count_sets(const struct task_layout *layout);

void task_layout_next_set(struct task_layout *layout);

/* Columns that come stay, so that the table holds still. The order stays too. */
void task_layout_take_resources(struct task_layout *layout, const struct resource_table *resources,
				const struct task_table *task_table);

/* Puts pointers to struct task_row in the order of the sorted column. */
void task_layout_sort(const struct task_layout *layout, GPtrArray *tasks);

void task_layout_fill(const struct task_layout *layout, const struct ui_state *ui,
		      const struct task_table *task_table, const struct task_row *task, int column,
		      struct table_cell *cell);

/* The gravest reason for a dash or a low figure among the columns shown, or NULL. */
const char *task_layout_explain(const struct task_layout *layout,
				const struct task_table *task_table);

/* The field that shows command lines, or FIELD_COUNT. Beside counters there is no room. */
enum field task_layout_command_line_field(const struct task_layout *layout);
