/* The call tree: every stack of the window as an outline that opens and closes. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

enum tree_view_action {
	TREE_VIEW_TOGGLE,
	TREE_VIEW_OPEN,
	TREE_VIEW_CLOSE, /* or go to the parent */
	TREE_VIEW_HOT_PATH,
	TREE_VIEW_OPEN_ALL, /* down to the threshold */
	TREE_VIEW_CLOSE_ALL,
	TREE_VIEW_INVERT,
};

struct tree_view *tree_view_new(const struct settings *settings);
void tree_view_free(struct tree_view *view);

void tree_view_act(struct ui_state *ui, int action);
void tree_view_toggle_shares(struct ui_state *ui, int unused);
