/* An annotator makes the reports of --sym-annotate, in place of the table. Display thread. */
#pragma once

#include "live/session.h"

struct annotate_report;

bool annotate_report_can_print(const struct settings *settings, GError **error);

struct annotate_report *annotate_report_new(const struct event_info *info);
void annotate_report_free(struct annotate_report *annotate_report);

/* Call it after each session_update(). Returns whether loaders are still at work for it. */
bool annotate_report_follow(struct annotate_report *annotate_report, struct history *history);

/* Counts an interval, or a piece of one. */
void annotate_report_add(struct annotate_report *annotate_report, struct history *history,
			 const struct interval *interval);

/* After the last piece. */
void annotate_report_print(struct annotate_report *annotate_report, GString *out);

/* Says so by g_message() if no report had the function. */
void annotate_report_tell_rest(const struct annotate_report *annotate_report);
