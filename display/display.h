/*
 * A display shows a session until it is over: on the screen, or as printed reports. It runs on the
 * main thread.
 */
#pragma once

#include "config/settings.h"

/*
 * Prepares the output, starts a session and shows it. Returns the exit status; a failure of ktop's
 * own also sets `error`.
 */
int display_run(const struct settings *settings, GError **error);

/* Call it first: it finds what the name of -G stands for, which may change the target. */
bool display_resolve_target(struct settings *settings, GError **error);

/* --check. Prints on standard output, and returns success if anything can be sampled. */
int check_report_run(const struct settings *settings, GError **error);

/* --list. Prints on standard output, and returns success if it has listed an event. */
int list_events_run(const struct settings *settings, GError **error);
