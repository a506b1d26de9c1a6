/* The header above every view, and the notes and key hints below it. Display thread. */
#pragma once

#include "display/screen/ui_state.h"

/* Returns the lines left for the view. On a short screen, the header and footer shrink first. */
struct area header_footer_draw(const struct ui_state *ui, struct grid *grid);
