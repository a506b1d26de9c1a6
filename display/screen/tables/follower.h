/*
 * A follower keeps a list's cursor on its row while the rows change places. Until the user moves
 * the cursor, and again after Home, it stays at the top instead. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

struct follower {
	struct caret *cursor;
	const void *list;
	/* Lends the values that tell a line from the others. */
	struct row (*identify)(const void *list, int line);

	bool following;
	struct row followed; /* held */
};

void follower_clear(struct follower *follower);

/* In these, `count` is how many lines the list has. */

/* Follows the row that the cursor is on. */
void follower_hold(struct follower *follower, int count);

/* After the list has changed. If the row has gone, the one that takes its place is followed. */
void follower_find(struct follower *follower, int count);

/* As caret_move() and caret_point(). */
void follower_move(struct follower *follower, enum motion motion, int count);
bool follower_point(struct follower *follower, int y, int count);
