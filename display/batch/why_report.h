/*
 * The one report of --why. A run that began with only the cheap figures gets stacks and waits for a
 * few seconds: as soon as those figures make a finding plain, or else at its end. Display thread.
 */
#pragma once

#include "live/session.h"

struct why_report;

struct why_report *why_report_new(struct session *session);
void why_report_free(struct why_report *report);

/* To poll for reading, besides the session; or -1. */
int why_report_fd(const struct why_report *report);

/* Call it after each poll(). Returns the timeout for the next, or 0 once it can be printed. */
int why_report_follow(struct why_report *report);

void why_report_print(struct why_report *report, GString *out);

/* Says on standard error what the report alone would leave the user to wonder about. */
void why_report_tell_rest(const struct why_report *report);
