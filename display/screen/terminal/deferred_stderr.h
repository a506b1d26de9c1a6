/*
 * A message on standard error would overwrite the screen and vanish with it. So while the screen is
 * up, messages from all threads are kept and printed afterwards. The terminal's thread.
 */
#pragma once

/* Holds nothing if standard error is not a terminal. */
void deferred_stderr_begin(void);

/* Prints them. One that another thread logs at this very moment may be lost. */
void deferred_stderr_end(void);
