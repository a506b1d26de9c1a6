/*
 * One line of fields, some at the left edge and some at the right. On a narrow screen it drops
 * whole fields, lowest priority first, so none is ever cut. Display thread.
 */
#pragma once

#include <stdbool.h>

#include "display/screen/mouse.h"

#define STATUS_LINE_FIELDS_MAX 24

enum priority {
	PRIORITY_SPARE,
	PRIORITY_LOW,
	PRIORITY_MEDIUM,
	PRIORITY_HIGH,
};

struct status_line_field {
	char *text;
	enum priority priority;
	enum style style;
	bool at_right;
	int key; /* that a click on it presses, or 0 */
};

struct status_line {
	struct status_line_field fields[STATUS_LINE_FIELDS_MAX];
	int count;
	bool at_right; /* set it once the fields of the left edge are in */
};

void status_line_add(struct status_line *line, enum priority priority, enum style style,
		     const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Makes the last field a button for the key. */
void status_line_bind(struct status_line *line, int key);

/* Whether the fields of at least that priority fit. */
bool status_line_fits(const struct status_line *line, struct grid *grid, enum priority priority);

void status_line_clear(struct status_line *line);

/* Draws the line and frees its fields. */
void status_line_finish(struct status_line *line, struct mouse *mouse, struct grid *grid, int y);
