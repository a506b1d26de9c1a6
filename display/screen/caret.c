#include "display/screen/caret.h"

#include <glib.h>

void caret_move(struct caret *caret, enum motion motion, int count)
{
	const int steps[] = {
		[MOTION_UP] = -1,
		[MOTION_DOWN] = 1,
		[MOTION_PAGE_UP] = -caret->page,
		[MOTION_PAGE_DOWN] = caret->page,
		[MOTION_FIRST] = -count,
		[MOTION_LAST] = count,
	};

	caret->index += steps[motion];
	if (motion != MOTION_UP && motion != MOTION_DOWN)
		caret->top += steps[motion];
	caret_fit(caret, caret->page, count);
}

void caret_fit(struct caret *caret, int page, int count)
{
	caret->page = MAX(page, 1);
	caret->index = MAX(MIN(caret->index, count - 1), 0);
	caret->top = CLAMP(caret->top, caret->index - caret->page + 1, caret->index);
	caret->top = MAX(MIN(caret->top, count - caret->page), 0);
}

bool caret_point(struct caret *caret, int y, int count)
{
	int line = y - caret->y;

	if (line < 0 || line >= caret->page || caret->top + line >= count)
		return false;
	caret->index = caret->top + line;
	return true;
}
