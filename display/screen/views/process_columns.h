/* The columns of the processes view, and what stands in their cells. Display thread. */
#pragma once

#include "display/screen/widgets/table_widget.h"
#include "live/query/task_table.h"

struct task_layout {
	/* After a change to these, call task_layout_choose(). */
	const struct event_info *info;
	enum task_level level;
	bool compared;
	bool wide; /* the first set of columns has those of all */

	unsigned int set;
	struct table_widget widget;
	int fields[TABLE_WIDGET_COLUMNS_MAX]; /* what each column of the sheet shows */
};

/* Both start again in the order of the first column. */
void task_layout_choose(struct task_layout *layout);
void task_layout_next_set(struct task_layout *layout);

/* Puts pointers to struct task_row in the order of the sorted column. */
void task_layout_sort(const struct task_layout *layout, GPtrArray *members);

void task_layout_fill(const struct task_layout *layout, const struct ui_state *ui,
		      const struct task_table *task_table, const struct task_row *member,
		      int column, struct table_cell *cell);

/* The gravest reason for a dash or a low figure among the columns shown, or NULL. */
const char *task_layout_explain(const struct task_layout *layout,
				const struct task_table *task_table);
