/*
 * An adviser tells by g_message() of each gap that matters, once. It judges in rounds of a few
 * hundred samples, so trouble that starts after weeks shows as soon as it would have at the start.
 * Display thread.
 */
#pragma once

#include "live/session.h"

struct warnings;

/* What `fellow` or its fellows have told, this one does not tell again. It may be NULL. */
struct warnings *warnings_new(const struct event_info *info, const struct warnings *shared_with);
void warnings_free(struct warnings *warnings);

void warnings_add(struct warnings *warnings, struct history *history, const struct query *query);

/* Whether the round has enough samples. The last round of a run has to do without. */
bool warnings_is_ready(const struct warnings *warnings);

/* Ends the round. */
void warnings_tell(struct warnings *warnings);

/* After the last warnings_tell(): the idle waits that the whole run has hidden. */
void warnings_tell_idle(const struct warnings *warnings);
