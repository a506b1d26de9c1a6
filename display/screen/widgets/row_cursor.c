#include "display/screen/widgets/row_cursor.h"

void row_cursor_clear(struct row_cursor *row_cursor)
{
	ui_hold_row(&row_cursor->followed, NULL);
}

void row_cursor_seek(struct row_cursor *row_cursor, const struct row *row)
{
	ui_hold_row(&row_cursor->followed, row);
	row_cursor->following = false;
	row_cursor->seeking = row->values[SORT_SYMBOL];
}

static int first_sought(const struct row_cursor *row_cursor, int count)
{
	for (int line = 0; line < count; line++)
		if (row_cursor->identify(row_cursor->list, line).values[SORT_SYMBOL] ==
		    row_cursor->followed.values[SORT_SYMBOL])
			return line;
	return 0;
}

void row_cursor_hold(struct row_cursor *row_cursor, int count)
{
	row_cursor->cursor->displaced = row_cursor->seeking = false;
	row_cursor->following = count > 0;
	if (row_cursor->following) {
		const struct row row =
			row_cursor->identify(row_cursor->list, row_cursor->cursor->index);

		ui_hold_row(&row_cursor->followed, &row);
	}
}

void row_cursor_find(struct row_cursor *row_cursor, int count, bool by_key)
{
	struct list_cursor *cursor = row_cursor->cursor;

	list_cursor_begin_change(cursor, by_key);
	if (!row_cursor->following)
		cursor->index = row_cursor->seeking ? first_sought(row_cursor, count) : 0;
	for (int line = 0; row_cursor->following && line < count; line++) {
		const struct row row = row_cursor->identify(row_cursor->list, line);

		if (row_equal(&row, &row_cursor->followed))
			cursor->index = line;
	}
	list_cursor_fit(cursor, cursor->page, count);
	if (row_cursor->following && !by_key)
		row_cursor_hold(row_cursor, count);
}

void row_cursor_move(struct row_cursor *row_cursor, enum motion motion, int count)
{
	list_cursor_move(row_cursor->cursor, motion, count);
	if (motion == MOTION_FIRST)
		row_cursor->following = row_cursor->seeking = false;
	else
		row_cursor_hold(row_cursor, count);
}

bool row_cursor_point(struct row_cursor *row_cursor, int y, int count)
{
	if (!list_cursor_point(row_cursor->cursor, y, count))
		return false;
	row_cursor_hold(row_cursor, count);
	return true;
}
