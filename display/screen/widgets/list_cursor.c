#include "display/screen/widgets/list_cursor.h"

#include <glib.h>

bool list_cursor_begin_change(struct list_cursor *cursor, bool by_key)
{
	const bool goes_back = by_key && cursor->displaced;

	if (goes_back) {
		cursor->index = cursor->placed_index;
		cursor->top = cursor->placed_top;
	}
	cursor->placed_index = cursor->index;
	cursor->placed_top = cursor->top;
	cursor->displaced = by_key;
	return goes_back;
}

void list_cursor_move(struct list_cursor *cursor, enum motion motion, int count)
{
	const int steps[] = {
		[MOTION_UP] = -1,
		[MOTION_DOWN] = 1,
		[MOTION_PAGE_UP] = -cursor->page,
		[MOTION_PAGE_DOWN] = cursor->page,
		[MOTION_FIRST] = -count,
		[MOTION_LAST] = count,
	};

	cursor->displaced = false;
	cursor->index += steps[motion];
	if (motion != MOTION_UP && motion != MOTION_DOWN)
		cursor->top += steps[motion];
	list_cursor_fit(cursor, cursor->page, count);
}

void list_cursor_fit(struct list_cursor *cursor, int page, int count)
{
	cursor->page = MAX(page, 1);
	cursor->index = MAX(MIN(cursor->index, count - 1), 0);
	cursor->top = CLAMP(cursor->top, cursor->index - cursor->page + 1, cursor->index);
	cursor->top = MAX(MIN(cursor->top, count - cursor->page), 0);
}

bool list_cursor_point(struct list_cursor *cursor, int y, int count)
{
	int line = y - cursor->y;

	if (line < 0 || line >= cursor->page || cursor->top + line >= count)
		return false;
	cursor->displaced = false;
	cursor->index = cursor->top + line;
	return true;
}
