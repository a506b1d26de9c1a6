/* The cursor's position in a list, and which part of the list is visible. Display thread. */
#pragma once

#include <stdbool.h>

enum motion {
	MOTION_UP,
	MOTION_DOWN,
	MOTION_PAGE_UP,
	MOTION_PAGE_DOWN,
	MOTION_FIRST,
	MOTION_LAST,
};

struct list_cursor {
	int index;
	int top;  /* the first in sight */
	int page; /* how many are in sight */
	int y;	  /* the line of the screen that has `top`; whoever draws the list sets it */

	/* See list_cursor_begin_change(). */
	bool displaced;
	int placed_index, placed_top;
};

/*
 * Call it before the list changes. Of several keys that change it, only the last may be computed,
 * so each starts from where the cursor was before the first. Returns true if it has gone back
 * there.
 */
bool list_cursor_begin_change(struct list_cursor *cursor, bool by_key);

/* Both keep the cursor inside a list of `count`, and in sight. */
void list_cursor_move(struct list_cursor *cursor, enum motion motion, int count);
void list_cursor_fit(struct list_cursor *cursor, int page, int count);

/* Moves to what stands on that line of the screen. False if nothing does. */
bool list_cursor_point(struct list_cursor *cursor, int y, int count);
