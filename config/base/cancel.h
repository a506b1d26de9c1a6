/*
 * How long work is left. Most of it needs no code for that: when the user gives up, another thread
 * undoes what would outlast the process, and ends the process wherever the work stands. Only work
 * that ktop must outlive, such as a query of the screen, looks at a flag. Any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Makes `flag` cancel what this thread does from now on, or nothing if NULL. */
void cancel_set_flag(const atomic_bool *flag);
const atomic_bool *cancel_get_flag(void);

/*
 * Whether nobody wants the result of this thread's work any more. A loop may then stop early. Its
 * result must still be valid, though incomplete, and must not be cached. Once true, it stays true.
 */
bool cancel_requested(void);

/* cancel_undo_all() calls `undo` on any thread while others run on, the last added first. */
void cancel_add_undo(void (*undo)(void *data), void *data);
void cancel_remove_undo(void (*undo)(void *data), void *data);

/*
 * Put these around a short step that must be done whole or not at all, such as making a file and
 * adding its undo. They do not nest.
 */
void cancel_hold(void);
void cancel_release(void);

/* Waits for such steps, but not for one that hangs. No step begins afterwards. */
void cancel_stop_steps(void);

/* The exit status of the user's command, which stays ktop's if the run is abandoned. */
void cancel_set_status(int status);

/*
 * After cancel_stop_steps(): runs each undo, and returns that status for the caller to exit with.
 */
int cancel_undo_all(void);
