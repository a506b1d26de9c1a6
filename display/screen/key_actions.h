/* What the keys do that belong to no single view. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

enum overlay_choice {
	OVERLAY_HELP,
	OVERLAY_DIAGNOSTICS,
	OVERLAY_FULL_NAMES,
	OVERLAY_SORT_MENU,
	OVERLAY_SAVE,
};

void action_show_tab(struct ui_state *ui, int index);
void action_toggle_overlay(struct ui_state *ui, int choice);
void action_move(struct ui_state *ui, int motion);
void action_open(struct ui_state *ui, int unused);
void action_go_back(struct ui_state *ui, int unused);
void action_annotate(struct ui_state *ui, int unused);
void action_show_calls(struct ui_state *ui, int unused);
void action_start_typing(struct ui_state *ui, int unused);
void action_toggle_hidden(struct ui_state *ui, int kind);
void action_toggle_threads(struct ui_state *ui, int unused);
void action_shift_event(struct ui_state *ui, int step);
void action_quit(struct ui_state *ui, int unused);
