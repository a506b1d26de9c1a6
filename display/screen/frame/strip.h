/*
 * A strip is one line of fields, some at the left edge and some at the right. On a narrow screen
 * it drops whole fields, the least needed first, so none is ever cut. Display thread.
 */
#pragma once

#include <stdbool.h>

#include "display/screen/mouse.h"

#define STRIP_FIELDS_MAX 24

enum need {
	NEED_SPARE,
	NEED_LOW,
	NEED_MEDIUM,
	NEED_HIGH,
};

struct strip_field {
	char *text;
	enum need need;
	enum style style;
	bool at_right;
	int key; /* that a click on it presses, or 0 */
};

struct strip {
	struct strip_field fields[STRIP_FIELDS_MAX];
	int count;
	bool at_right; /* set it once the fields of the left edge are in */
};

void strip_add(struct strip *strip, enum need need, enum style style, const char *format, ...)
	G_GNUC_PRINTF(4, 5);

/* Makes the last field a button for the key. */
void strip_bind(struct strip *strip, int key);

/* Whether there is room for the fields that are needed at least that much. */
bool strip_fits(const struct strip *strip, struct grid *grid, enum need need);

void strip_clear(struct strip *strip);

/* Draws the strip and frees its fields. */
void strip_finish(struct strip *strip, struct mouse *mouse, struct grid *grid, int y);
