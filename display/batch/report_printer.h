/*
 * Runs the queries that the output format needs for one event, interval after interval, and
 * produces the text to print. Display thread.
 */
#pragma once

#include "display/baseline.h"

struct report_printer;

/* `first` is the printer of the first event, or NULL to create that one. */
struct report_printer *report_printer_new(const struct event_info *info,
					  const struct baseline_event *baseline,
					  const struct report_printer *first);
void report_printer_free(struct report_printer *printer);

/* These append to `out`, if the format prints anything at that point. */
void report_printer_print_heading(const struct report_printer *printer, GString *out);
void report_printer_print_interval(struct report_printer *printer, GString *out,
				   struct history *history, const struct interval *interval);
void report_printer_print_end(struct report_printer *printer, GString *out);

/* Looks for problems to warn of, in an interval that is not printed. */
void report_printer_diagnose(struct report_printer *printer, struct history *history,
			     const struct interval *interval);

/* Warns of what the reports lack, once there are enough samples to judge by. */
bool report_printer_has_warnings(const struct report_printer *printer);
void report_printer_warn(struct report_printer *printer);

/* At the end of the run: the last warnings, and the losses that the format cannot show. */
void report_printer_tell_rest(struct report_printer *printer);
