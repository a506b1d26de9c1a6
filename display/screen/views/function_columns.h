/* The columns of the functions view, and what stands in their cells. Display thread. */
#pragma once

#include "display/screen/widgets/table_widget.h"
#include "display/text/hierarchy.h"
#include "live/query/row_trend.h"

struct layout {
	struct columns columns;
	bool nested;
	struct table_widget widget;
	int sources[TABLE_WIDGET_COLUMNS_MAX]; /* for each column of the sheet, one of `columns`; or
						  -1 */
	char *nested_title;
	struct trends *trends; /* NULL if nested */
};

void layout_clear(struct layout *layout);

/* Chooses the columns anew if the question calls for others, and gets the trends. */
void layout_update(struct layout *layout, const struct ui_state *ui, struct history *history,
		   const struct table *table);

const struct column *layout_sorted_column(const struct layout *layout);

void layout_fill(const struct layout *layout, const struct ui_state *ui,
		 const struct hierarchy_line *line, int index, struct table_cell *cell);
