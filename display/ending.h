/*
 * How ktop ends when the user says so. A thread of its own takes the signals, so they are heard
 * whatever the others are doing. If there is output worth finishing, it asks the display to stop.
 * Otherwise, and at a second signal, it abandons the run: it undoes what would outlast the process
 * (see config/base/cancel.h), says what is missing, and exits. Display thread, unless noted.
 */
#pragma once

#include <stdatomic.h>

#include "config/settings.h"

#define ENDING_NEVER (INT64_MAX / 2)

/*
 * Before the session or the baseline starts. Until ending_begin_run(), a signal abandons the run.
 */
bool ending_open(const struct settings *settings, GError **error);
void ending_close(void);

/* Whether an --input may never end, which makes a signal the ordinary way to finish reading it. */
bool ending_input_is_endless(const struct settings *settings);

/* There are samples to show from now on. */
void ending_begin_run(void);

/* The screen has quit, and what is left is to end the run in good order. */
void ending_begin_closing(void);

/*
 * The output is whole, so a signal is no failure any more. For a file that replaces another, call
 * it in the same cancel_hold().
 */
void ending_note_written(void);

/*
 * All that is left is to free memory, or has an undo. If that takes long, ktop exits meanwhile with
 * the status, or with its command's in place of 0.
 */
void ending_finish(int status);

/*
 * A thread is stuck in a write, which exit() might try again. So ending_finish() will not return.
 */
void ending_avoid_exit(void);

/* What `q` does: a first signal, but never a second one. Any thread. */
void ending_request(void);

/* Readable when one of the next two has news. */
int ending_fd(void);

/* When the display was asked to stop, by clock_ms(), or ENDING_NEVER. Makes the fd unreadable. */
int64_t ending_take_request(void);

/* Whether SIGHUP has asked to reopen the file of -o since the last call. */
bool ending_take_reopen(void);

/* For cancel_set_flag(): set once the display has been asked to stop. */
const atomic_bool *ending_flag(void);
