/*
 * One table says what every key does. The help and the line of hints are drawn from it, so they
 * cannot fall out of step. Display thread.
 */
#pragma once

#include "display/screen/scene.h"
#include "display/screen/terminal/input.h"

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
