/* Prints one line of --trace as text, tsv or json. It writes to no file. Any thread. */
#pragma once

#include "config/output_fields.h"
#include "live/query/trace.h"

struct trace_layout {
	enum trace_field fields[TRACE_FIELD_COUNT];
	unsigned int count;
	bool stacks;
};

struct trace_style {
	void (*print_heading)(GString *out, const struct trace_layout *layout); /* may be NULL */
	void (*print_event)(GString *out, const struct trace_layout *layout,
			    const struct trace_line *line);
	void (*print_loss)(GString *out, const struct trace_layout *layout,
			   const struct trace_line *line);
};

extern const struct trace_style trace_text_style;
extern const struct trace_style trace_tsv_style;
extern const struct trace_style trace_json_style;
