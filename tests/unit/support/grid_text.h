/* Reads a grid as a user would. */
#pragma once

#include "display/screen/terminal/cell_grid.h"

/* Each line without its trailing spaces, and ended by a newline. */
char *grid_text(const struct grid *grid);
