/*
 * The rescue gives the terminal back when a signal kills ktop, and then lets the signal take its
 * course. Armed by the display thread; the handler runs on any.
 */
#pragma once

#include <termios.h>

/* ncurses must know the terminal by now. `modes` are those to go back to; `undo` is sent too. */
void crash_restore_enable(const struct termios *modes, const char *undo);
void crash_restore_disable(void);
