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
	const struct view *view; /* NULL: any. A view's own key wins over those. */
	bool (*applies)(const struct scene *scene); /* NULL: always */
	const char *hint;			    /* or NULL */
	int argument;
	bool vital; /* the hint stays on a narrow screen */
	bool blind; /* it needs no answer, so a run of such keys costs one query */
};

/* Ends with one that has no label. */
extern const struct binding key_bindings[];

/* What the key would do now, or NULL. */
const struct binding *keys_find(const struct scene *scene, int key);

/* Whether the key may be pressed while a question waits to be asked. */
bool keys_can_go_ahead(const struct scene *scene, int key);

void keys_press(struct scene *scene, int key);
