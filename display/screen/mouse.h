/*
 * Mouse input, applied to the screen as it was last drawn. Tabs and hints are buttons for their
 * keys, the time bar moves the window, and other clicks go to the front view. Display thread.
 */
#pragma once

#include "display/screen/terminal/input.h"
#include "display/screen/ui_state.h"

struct mouse *mouse_new(void);
void mouse_free(struct mouse *mouse);

/* Forgets the buttons, before the screen is drawn again. */
void mouse_forget(struct mouse *mouse);
void mouse_add_button(struct mouse *mouse, int x, int y, int width, int key);
void mouse_set_timeline(struct mouse *mouse, int y, int width);

void mouse_act(struct ui_state *ui, struct input input);
