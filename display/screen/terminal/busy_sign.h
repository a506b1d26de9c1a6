/* What the screen shows over its last picture while there is work going on. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "display/screen/terminal/cell_grid.h"

/* A key that has waited this long for its picture is answered by the sign. */
#define BUSY_SIGN_AFTER_MS 25

/*
 * Shows the progress of long work, and that `keys` keys wait, the oldest for `waited` milliseconds.
 * After a long wait the picture fades, as it is not what was asked for. False if it drew nothing.
 */
bool busy_sign_draw(struct grid *grid, unsigned int keys, int64_t waited);
