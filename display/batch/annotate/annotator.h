/* An annotator makes the reports of --sym-annotate, in place of the table. Display thread. */
#pragma once

#include "live/session.h"

struct annotator;

bool annotator_can_print(const struct settings *settings, GError **error);

struct annotator *annotator_new(const struct session_info *info);
void annotator_free(struct annotator *annotator);

/* Call it after each session_update(). Returns whether loaders are still at work for it. */
bool annotator_follow(struct annotator *annotator, struct history *history);

/* Counts an interval, or a piece of one. */
void annotator_add(struct annotator *annotator, struct history *history,
		   const struct interval *interval);

/* After the last piece. */
void annotator_print(struct annotator *annotator, GString *out);

/* Says so by g_message() if no report had the function. */
void annotator_tell_rest(const struct annotator *annotator);
