/* Prints the lines of --trace in the output format, and sums up their losses. Display thread. */
#pragma once

#include "live/query/trace.h"

struct trace_printer;

struct trace_printer *trace_printer_new(const struct report_options *options, struct trace *trace);
void trace_printer_free(struct trace_printer *trace_printer);

void trace_printer_print_heading(const struct trace_printer *trace_printer, GString *out);

/* Appends the interval's next lines, up to a bound. Returns whether there may be more. */
bool trace_printer_print(struct trace_printer *trace_printer, GString *out,
			 const struct interval *interval);

/* At the end of the run: warns of the total losses. */
void trace_printer_tell_rest(const struct trace_printer *trace_printer);
