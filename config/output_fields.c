#include "config/output_fields.h"

const char *const fields_of_trace[TRACE_FIELD_COUNT + 1] = {
	[TRACE_TIME] = "time",	 [TRACE_CPU] = "cpu",	    [TRACE_PID] = "pid",
	[TRACE_TID] = "tid",	 [TRACE_COMM] = "comm",	    [TRACE_EVENT] = "event",
	[TRACE_ADDR] = "addr",	 [TRACE_SYMBOL] = "symbol", [TRACE_ELFPATH] = "elfpath",
	[TRACE_TRACE] = "trace",
};

const char *const fields_of_figures[FIGURE_FIELD_COUNT + 1] = {
	[FIGURE_OVERHEAD] = "overhead", [FIGURE_CHILDREN] = "overhead_children",
	[FIGURE_SAMPLE] = "sample",	[FIGURE_PERIOD] = "period",
	[FIGURE_RATE] = "rate",
};
