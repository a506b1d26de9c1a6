/*
 * One table says what every key does. The help and the line of hints are drawn from it, so they
 * cannot fall out of step. Display thread.
 */
#pragma once

#include "display/screen/scene.h"

/* A key is a Unicode character, or one of these. */
enum {
	INPUT_ENTER = '\n',
	INPUT_ESCAPE = 0x1b,
	INPUT_BACKSPACE = 0x7f,
	INPUT_UP = 0x110000,
	INPUT_DOWN,
	INPUT_LEFT,
	INPUT_RIGHT,
	INPUT_PAGE_UP,
	INPUT_PAGE_DOWN,
	INPUT_HOME,
	INPUT_END,
	INPUT_UNKNOWN,
};

struct binding {
	int keys[3];
	const char *label; /* its first word stands in the hint */
	const char *help;
	void (*act)(struct scene *scene, int argument);
	bool (*applies)(const struct scene *scene); /* NULL: everywhere */
	const char *hint;			    /* or NULL */
	int argument;
	bool vital; /* the hint stays on a narrow screen */
};

/* Ends with one that has no label. */
extern const struct binding key_bindings[];

bool keys_apply(const struct binding *binding, const struct scene *scene);
void keys_press(struct scene *scene, int key);
