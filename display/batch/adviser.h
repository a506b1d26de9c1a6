/*
 * An adviser tells by g_message() of each gap that matters, once. It judges in rounds of a few
 * hundred samples, so trouble that starts after weeks shows as soon as it would have at the start.
 * Display thread.
 */
#pragma once

#include "live/session.h"

struct adviser;

/* What `fellow` or its fellows have told, this one does not tell again. It may be NULL. */
struct adviser *adviser_new(const struct session_info *info, const struct adviser *fellow);
void adviser_free(struct adviser *adviser);

void adviser_add(struct adviser *adviser, struct history *history, const struct query *query);

/* Whether the round has enough samples. The last round of a run has to do without. */
bool adviser_is_ready(const struct adviser *adviser);

/* Ends the round. */
void adviser_tell(struct adviser *adviser);

/* After the last adviser_tell(): the idle waits that the whole run has hidden. */
void adviser_tell_idle(const struct adviser *adviser);
