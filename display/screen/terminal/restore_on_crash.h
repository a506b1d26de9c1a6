/*
 * Restores the terminal when a signal kills ktop, and then lets the signal take effect. The display
 * thread installs the handler, which may run on any thread.
 */
#pragma once

#include <termios.h>

/* ncurses must know the terminal by now. `modes` are those to go back to; `undo` is sent too. */
void crash_restore_enable(const struct termios *modes, const char *undo);
void crash_restore_disable(void);
