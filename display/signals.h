/*
 * Signals reach a display through a descriptor, so that its loop has one place to sleep and no
 * handler shares its state. Display thread, before any other starts: threads inherit the mask.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Blocks the signals of a list that ends in 0 and returns a descriptor for them, or -1. SIGPIPE and
 * SIGXFSZ are blocked too, which turns them into errors of the write that caused them.
 */
int signals_open(const int *numbers, GError **error);

/* Returns the next signal that has arrived, or 0. */
int signals_read(int fd);

/* Whether ktop was started with the signal ignored, as by nohup. Blocking it would undo that. */
bool signals_ignored(int number);
