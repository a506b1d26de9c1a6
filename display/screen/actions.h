/* What the keys do that belong to no single view. Display thread. */
#pragma once

#include "display/screen/scene.h"

enum cover_choice {
	COVER_HELP,
	COVER_MISSING,
	COVER_DETAILS,
	COVER_REGROUP,
	COVER_SAVE,
};

void action_show_tab(struct scene *scene, int index);
void action_toggle_cover(struct scene *scene, int choice);
void action_move(struct scene *scene, int motion);
void action_open(struct scene *scene, int unused);
void action_go_back(struct scene *scene, int unused);
void action_annotate(struct scene *scene, int unused);
void action_show_calls(struct scene *scene, int unused);
void action_start_typing(struct scene *scene, int unused);
void action_toggle_hidden(struct scene *scene, int kind);
void action_toggle_threads(struct scene *scene, int unused);
void action_shift_event(struct scene *scene, int step);
void action_quit(struct scene *scene, int unused);
