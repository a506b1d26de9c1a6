/* A tracer turns the lines of a trace into text, tsv or json. Display thread. */
#pragma once

#include "live/query/trace.h"

struct trace_printer;

struct trace_printer *trace_printer_new(const struct report_options *options, struct trace *trace);
void trace_printer_free(struct trace_printer *trace_printer);

void trace_printer_print_heading(const struct trace_printer *trace_printer, GString *out);

/* Appends a bounded run of the interval's lines. Returns whether there may be more. */
bool trace_printer_print(struct trace_printer *trace_printer, GString *out,
			 const struct interval *interval);

/* At the end: the sum of the losses, by g_message(). */
void trace_printer_tell_rest(const struct trace_printer *trace_printer);
