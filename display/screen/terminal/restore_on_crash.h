/*
 * Restores the terminal when a signal kills ktop, and then lets the signal take effect. The
 * terminal's thread installs the handler, which may run on any thread.
 */
#pragma once

#include <stdbool.h>
#include <termios.h>

/* ncurses must know the terminal by now. `modes` are those to go back to; `undo` is sent too. */
void crash_restore_enable(const struct termios *modes, const char *undo);
void crash_restore_disable(void);

/* What the handler does, if it is enabled. It needs no ncurses, and hardly waits. Any thread. */
void crash_restore_now(void);

/* Lets the handler run when the display thread, which calls this, has overflowed its stack. */
void crash_restore_use_stack(bool use);
