/*
 * Keeps a list's cursor on the same row while the rows change places. Until the user moves the
 * cursor, and again after Home, it stays at the top instead. Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

struct row_cursor {
	struct list_cursor *cursor;
	const void *list;
	/* Lends the values that tell a line from the others. */
	struct row (*identify)(const void *list, int line);

	bool following;
	bool seeking;
	struct row followed; /* held */
};

void row_cursor_clear(struct row_cursor *row_cursor);

/* Until the user moves the cursor, it stays on the first line that has the row's symbol. */
void row_cursor_seek(struct row_cursor *row_cursor, const struct row *row);

/* In these, `count` is how many lines the list has. */

/* Follows the row that the cursor is on. */
void row_cursor_hold(struct row_cursor *row_cursor, int count);

/*
 * After the list has changed. If the row has gone, the one that takes its place is followed, unless
 * a key has hidden it.
 */
void row_cursor_find(struct row_cursor *row_cursor, int count, bool by_key);

/* As list_cursor_move() and list_cursor_point(). */
void row_cursor_move(struct row_cursor *row_cursor, enum motion motion, int count);
bool row_cursor_point(struct row_cursor *row_cursor, int y, int count);
