/*
 * A reporter asks the history what its format needs to know, interval after interval, and gives
 * the text to print. Display thread.
 */
#pragma once

#include "display/precedent.h"

struct reporter;

/* `first` is the reporter of the first event, or NULL for that one. */
struct reporter *reporter_new(const struct session_info *info, const struct counterpart *baseline,
			      const struct reporter *first);
void reporter_free(struct reporter *reporter);

/* Each of these appends to `out`, or not, as the format has it. */
void reporter_print_heading(const struct reporter *reporter, GString *out);
void reporter_print_interval(struct reporter *reporter, GString *out, struct history *history,
			     const struct interval *interval);
void reporter_print_end(struct reporter *reporter, GString *out);

/* For an interval that is not printed as a report. */
void reporter_note_gaps(struct reporter *reporter, struct history *history,
			const struct interval *interval);

/* Tells by g_message() what the reports lack, if there is news and enough samples to judge by. */
bool reporter_has_gaps_to_tell(const struct reporter *reporter);
void reporter_tell_gaps(struct reporter *reporter);

/* At the end: the last gaps, and the losses that the format has no place for. */
void reporter_tell_rest(struct reporter *reporter);
