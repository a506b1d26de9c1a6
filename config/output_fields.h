/*
 * The words of --fields: the parts of a trace line, and the columns of a report. The finished
 * settings have each field once, under the name given here. Any thread.
 */
#pragma once

#include "config/settings.h"

/* As the first field of a report, it stands for the default columns. */
#define FIELDS_USUAL "+"

enum trace_field {
	TRACE_TIME,
	TRACE_CPU,
	TRACE_PID,
	TRACE_TID,
	TRACE_COMM,
	TRACE_EVENT,
	TRACE_ADDR,
	TRACE_SYMBOL,
	TRACE_ELFPATH,
	TRACE_TRACE,
	TRACE_FIELD_COUNT,
};

/* A report's other fields are sort keys. */
enum figure_field {
	FIGURE_OVERHEAD,
	FIGURE_CHILDREN,
	FIGURE_SAMPLE,
	FIGURE_PERIOD,
	FIGURE_RATE,
	FIGURE_FIELD_COUNT,
};

/* Both end with NULL. */
extern const char *const fields_of_trace[TRACE_FIELD_COUNT + 1];
extern const char *const fields_of_figures[FIGURE_FIELD_COUNT + 1];
