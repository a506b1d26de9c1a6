/* Prints the reports of --sym-annotate, in place of the table of functions. Display thread. */
#pragma once

#include "live/session.h"

struct annotate_report;

bool annotate_report_can_print(const struct settings *settings, GError **error);

struct annotate_report *annotate_report_new(const struct event_info *info);
void annotate_report_free(struct annotate_report *annotate_report);

/* Call it after each session_update(). Returns whether code or source is still being loaded. */
bool annotate_report_follow(struct annotate_report *annotate_report, struct history *history);

/* Counts the samples of an interval, or of a part of one. */
void annotate_report_add(struct annotate_report *annotate_report, struct history *history,
			 const struct interval *interval);

/* Prints the report, after the interval's last part was added. */
void annotate_report_print(struct annotate_report *annotate_report, GString *out);

/* At the end of the run: warns if no report had a sample in the function. */
void annotate_report_tell_rest(const struct annotate_report *annotate_report);
