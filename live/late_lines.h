/*
 * Late lines are the line tables of a run that began without them, read once a query asks for
 * them. Each binary in the history is found and read again, on threads of their own, so that no
 * sample waits behind a large one. Display thread.
 */
#pragma once

#include "live/history/history.h"
#include "symbols/load/load_module.h"

struct late_lines;

/* `context` is that of the ordinary loaders. `display` is rung as tables arrive. */
struct late_lines *late_lines_new(const struct load_context *context, struct mailbox *display);

/* False if a thread is stuck; the context and the mailbox must then stay. */
bool late_lines_destroy(struct late_lines *lines);

/* Has the tables read of the binaries that are new to it. */
void late_lines_request(struct late_lines *lines, struct history *history);

bool late_lines_pending(const struct late_lines *lines);
