/* A tracer turns the lines of a trace into text, tsv or json. Display thread. */
#pragma once

#include "live/trace/trace.h"

struct tracer;

struct tracer *tracer_new(const struct settings *settings, struct trace *trace);
void tracer_free(struct tracer *tracer);

void tracer_print_heading(const struct tracer *tracer, GString *out);

/* Appends a bounded run of the interval's lines. Returns whether there may be more. */
bool tracer_print(struct tracer *tracer, GString *out, const struct interval *interval);

/* At the end: the sum of the losses, by g_message(). */
void tracer_tell_rest(const struct tracer *tracer);
