/* The columns of the functions view, and what stands in their cells. Display thread. */
#pragma once

#include "display/screen/tables/sheet.h"
#include "display/words/hierarchy.h"
#include "live/query/row_trend.h"

struct layout {
	struct columns columns;
	bool nested;
	struct sheet sheet;
	int sources[SHEET_COLUMNS_MAX]; /* for each column of the sheet, one of `columns`; or -1 */
	char *nested_title;
	struct trends *trends; /* NULL if nested */
};

void layout_clear(struct layout *layout);

/* Chooses the columns anew if the question calls for others, and gets the trends. */
void layout_ask(struct layout *layout, const struct scene *scene, struct history *history,
		const struct table *table);

const struct column *layout_sorted_column(const struct layout *layout);

void layout_fill(const struct layout *layout, const struct scene *scene,
		 const struct hierarchy_line *line, int index, struct sheet_cell *cell);
