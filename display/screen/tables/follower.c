#include "display/screen/tables/follower.h"

void follower_clear(struct follower *follower)
{
	scene_hold_row(&follower->followed, NULL);
}

void follower_hold(struct follower *follower, int count)
{
	follower->following = count > 0;
	if (follower->following) {
		const struct row row = follower->identify(follower->list, follower->cursor->index);

		scene_hold_row(&follower->followed, &row);
	}
}

void follower_find(struct follower *follower, int count)
{
	struct caret *cursor = follower->cursor;

	if (!follower->following)
		cursor->index = 0;
	for (int line = 0; follower->following && line < count; line++) {
		const struct row row = follower->identify(follower->list, line);

		if (row_equal(&row, &follower->followed))
			cursor->index = line;
	}
	caret_fit(cursor, cursor->page, count);
	if (follower->following)
		follower_hold(follower, count);
}

void follower_move(struct follower *follower, enum motion motion, int count)
{
	caret_move(follower->cursor, motion, count);
	if (motion == MOTION_FIRST)
		follower->following = false;
	else
		follower_hold(follower, count);
}

bool follower_point(struct follower *follower, int y, int count)
{
	if (!caret_point(follower->cursor, y, count))
		return false;
	follower_hold(follower, count);
	return true;
}
