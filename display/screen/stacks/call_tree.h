/* The call tree: every stack of the window as an outline that opens and closes. Display thread. */
#pragma once

#include "display/screen/scene.h"

enum call_tree_action {
	CALL_TREE_TOGGLE,
	CALL_TREE_OPEN,
	CALL_TREE_CLOSE, /* or go to the parent */
	CALL_TREE_HOT_PATH,
	CALL_TREE_OPEN_ALL, /* down to the threshold */
	CALL_TREE_CLOSE_ALL,
	CALL_TREE_INVERT,
};

struct call_tree *call_tree_new(const struct settings *settings);
void call_tree_free(struct call_tree *view);

void call_tree_act(struct scene *scene, int action);
void call_tree_toggle_shares(struct scene *scene, int unused);
