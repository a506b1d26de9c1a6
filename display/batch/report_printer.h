/*
 * A reporter asks the history what its format needs to know, interval after interval, and gives
 * the text to print. Display thread.
 */
#pragma once

#include "display/baseline.h"

struct report_printer;

/* `first` is the reporter of the first event, or NULL for that one. */
struct report_printer *report_printer_new(const struct event_info *info,
					  const struct baseline_event *baseline,
					  const struct report_printer *first);
void report_printer_free(struct report_printer *report_printer);

/* Each of these appends to `out`, or not, as the format has it. */
void report_printer_print_heading(const struct report_printer *report_printer, GString *out);
void report_printer_print_interval(struct report_printer *report_printer, GString *out,
				   struct history *history, const struct interval *interval);
void report_printer_print_end(struct report_printer *report_printer, GString *out);

/* For an interval that is not printed as a report. */
void report_printer_note_gaps(struct report_printer *report_printer, struct history *history,
			      const struct interval *interval);

/* Tells by g_message() what the reports lack, if there is news and enough samples to judge by. */
bool report_printer_has_gaps_to_tell(const struct report_printer *report_printer);
void report_printer_tell_gaps(struct report_printer *report_printer);

/* At the end: the last gaps, and the losses that the format has no place for. */
void report_printer_tell_rest(struct report_printer *report_printer);
