/*
 * Loads the line tables for a run that began without them, once a query asks for source lines. Each
 * binary in the history is found and read again on separate threads, so that no sample waits behind
 * a large one. Display thread.
 */
#pragma once

#include "live/history/history.h"
#include "symbols/load/load_module.h"

struct line_loader;

/* `context` is that of the run's own workers. `display` is woken as tables arrive. */
struct line_loader *line_loader_new(const struct load_context *context, struct mailbox *display);

/* False if a thread is stuck; the context and the mailbox must then stay. */
bool line_loader_destroy(struct line_loader *loader);

/* Starts reading the tables of the binaries that have entered the history since the last call. */
void line_loader_request(struct line_loader *loader, struct history *history);

bool line_loader_pending(const struct line_loader *loader);
