/*
 * The frame is what surrounds every view: the header above it, and the notes and keys below.
 * Display thread.
 */
#pragma once

#include "display/screen/ui_state.h"

/* Returns what is left for the view. On a low screen the frame gives way first. */
struct area header_footer_draw(const struct ui_state *ui, struct grid *grid);
