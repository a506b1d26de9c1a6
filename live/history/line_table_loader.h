/*
 * Late lines are the line tables of a run that began without them, read once a query asks for
 * them. Each binary in the history is found and read again, on threads of their own, so that no
 * sample waits behind a large one. Display thread.
 */
#pragma once

#include "live/history/history.h"
#include "symbols/load/load_module.h"

struct line_loader;

/* `context` is that of the ordinary loaders. `display` is rung as tables arrive. */
struct line_loader *line_loader_new(const struct load_context *context, struct mailbox *display);

/* False if a thread is stuck; the context and the mailbox must then stay. */
bool line_loader_destroy(struct line_loader *loader);

/* Has the tables read of the binaries that are new to it. */
void line_loader_request(struct line_loader *loader, struct history *history);

bool line_loader_pending(const struct line_loader *loader);
