/*
 * Signals are read from descriptors, so that no handler shares a thread's state. They must be
 * blocked in every thread: take them before the session starts, whose threads inherit the mask.
 */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

/*
 * Blocks the signals of a list that ends in 0 and returns a descriptor for them, or -1. SIGPIPE and
 * SIGXFSZ are blocked too, which turns them into errors of the write that caused them.
 */
int signals_open(const int *numbers, GError **error);

/*
 * Returns the next signal that has arrived, or 0. `sender` may be NULL, and gets 0 for a terminal.
 */
int signals_read(int fd, pid_t *sender);

/* Whether ktop was started with the signal ignored, as by nohup. Blocking it would undo that. */
bool signals_ignored(int number);

/* Starts a small thread that blocks each signal that a display may take, even later. */
bool signals_start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
			  GError **error);
