/*
 * The rescue gives the terminal back when a signal kills ktop, and then lets the signal take its
 * course. Armed by the display thread; the handler runs on any.
 */
#pragma once

#include <termios.h>

/* ncurses must know the terminal by now. `modes` are those to go back to; `undo` is sent too. */
void rescue_arm(const struct termios *modes, const char *undo);
void rescue_disarm(void);
