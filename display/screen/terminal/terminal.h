/*
 * The user's terminal, on standard output, through ncurses: it shows grids and reads keys. The
 * caller must block SIGTSTP and SIGWINCH, and report them here. The terminal's thread.
 */
#pragma once

#include <stdbool.h>

#include "config/settings.h"
#include "display/screen/terminal/cell_grid.h"
#include "display/screen/terminal/input.h"

struct terminal;

/* Checks that the screen can work here, and changes nothing yet. */
struct terminal *terminal_open(const struct settings *settings, GError **error);

/* Gives the terminal back as it was found. */
void terminal_close(struct terminal *terminal);

bool terminal_take(struct terminal *terminal, GError **error);

/* False while the shell has the terminal. It must then be neither read nor drawn on. */
bool terminal_is_ours(const struct terminal *terminal);

int terminal_fd(const struct terminal *terminal);

/* Its key is 0 if none waits. */
struct input terminal_next_input(struct terminal *terminal);

/* The grid to draw on, which has the terminal's size, and the call that shows it. */
struct grid *terminal_grid(struct terminal *terminal);
void terminal_show(struct terminal *terminal);

/* After a change of size or a stop, the next terminal_show() starts afresh. */
void terminal_invalidate(struct terminal *terminal);

/* Ctrl-Z: gives the terminal back and stops ktop. Returns when ktop is continued. */
void terminal_suspend(struct terminal *terminal);
