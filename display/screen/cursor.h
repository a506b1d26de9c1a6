/* A cursor is a place in a list, and the part of the list that is in sight. Display thread. */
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

struct cursor {
	int index;
	int top;  /* the first in sight */
	int page; /* how many are in sight */
	int y;	  /* the line of the screen that has `top`; whoever draws the list sets it */
};

/* Both keep the cursor inside a list of `count`, and in sight. */
void cursor_move(struct cursor *cursor, enum motion motion, int count);
void cursor_fit(struct cursor *cursor, int page, int count);

/* Moves to what stands on that line of the screen. False if nothing does. */
bool cursor_point(struct cursor *cursor, int y, int count);
