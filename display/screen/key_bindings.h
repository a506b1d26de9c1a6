/*
 * One table says what every key does. The help and the line of hints are drawn from it, so they
 * cannot fall out of step. Display thread.
 */
#pragma once

#include "display/screen/terminal/input.h"
#include "display/screen/ui_state.h"

struct binding {
	int keys[3];
	const char *label; /* its first word stands in the hint */
	const char *help;
	void (*act)(struct ui_state *ui, int argument);
	const struct view_ops *view; /* NULL: any. A view's own key wins over those. */
	bool (*applies)(const struct ui_state *ui); /* NULL: always */
	const char *hint;			    /* or NULL */
	int argument;
	bool always_hinted;   /* the hint stays on a narrow screen */
	bool needs_no_result; /* it needs no answer, so a run of such keys costs one query */
};

/* Ends with one that has no label. */
extern const struct binding key_bindings[];

/* What the key would do now, or NULL. */
const struct binding *keys_find(const struct ui_state *ui, int key);

/* Whether the key may be pressed while a question waits to be asked. */
bool keys_can_go_ahead(const struct ui_state *ui, int key);

void keys_press(struct ui_state *ui, int key);
