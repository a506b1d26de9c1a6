/*
 * A long name is shortened so that the method stays in sight: first its template arguments go, the
 * innermost first, then its parameters, then its outer scopes. Display thread.
 */
#pragma once

#include "display/screen/terminal/cell_grid.h"

/* As grid_put(), for the name of a function or a path. */
int name_put_shortened(struct grid *grid, int x, int y, int room, enum style style,
		       const char *name);
