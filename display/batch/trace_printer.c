#include "display/batch/trace_printer.h"

#include "config/base/spelling.h"
#include "display/formats/trace_line.h"
#include "display/text/figures.h"

/* The reader gets its turn after this much text. */
#define RUN_BYTES (64 << 10)

struct trace_printer {
	struct trace *trace;
	const struct trace_style *style;
	struct trace_layout layout;
	GString *out; /* within trace_printer_print() */
	uint64_t lost;
	uint64_t throttled;
	uint64_t unwatched;
};

static const struct trace_style *const styles[] = {
	[FORMAT_TEXT] = &trace_text_style,
	[FORMAT_JSON] = &trace_json_style,
	[FORMAT_TSV] = &trace_tsv_style,
};

struct trace_printer *trace_printer_new(const struct settings *settings, struct trace *trace)
{
	struct trace_printer *trace_printer = g_new0(struct trace_printer, 1);
	struct trace_layout *layout = &trace_printer->layout;

	trace_printer->trace = trace;
	trace_printer->style = styles[settings->output.format];
	layout->stacks = settings->stacks.enabled;
	for (char **name = settings->output.fields; *name; name++)
		layout->fields[layout->count++] = spelling_find(*name, fields_of_trace);
	return trace_printer;
}

void trace_printer_free(struct trace_printer *trace_printer)
{
	g_free(trace_printer);
}

void trace_printer_print_heading(const struct trace_printer *trace_printer, GString *out)
{
	if (trace_printer->style->print_heading)
		trace_printer->style->print_heading(out, &trace_printer->layout);
}

static bool print_line(void *context, const struct trace_line *line)
{
	struct trace_printer *trace_printer = context;

	if (line->kind == TRACE_EVENT_LOST)
		trace_printer->lost += line->count;
	if (line->kind == TRACE_EVENT_THROTTLED)
		trace_printer->throttled += line->count;
	if (line->kind == TRACE_EVENT_UNWATCHED)
		trace_printer->unwatched += line->count;
	if (line->kind < TRACE_EVENT_LOST)
		trace_printer->style->print_event(trace_printer->out, &trace_printer->layout, line);
	else
		trace_printer->style->print_loss(trace_printer->out, &trace_printer->layout, line);
	return trace_printer->out->len < RUN_BYTES;
}

bool trace_printer_print(struct trace_printer *trace_printer, GString *out,
			 const struct interval *interval)
{
	trace_printer->out = out;
	return trace_read(trace_printer->trace, interval, print_line, trace_printer);
}

void trace_printer_tell_rest(const struct trace_printer *trace_printer)
{
	g_autofree char *losses = figures_losses(trace_printer->lost, trace_printer->throttled);

	if (trace_printer->unwatched)
		g_message("the trace has gaps: probes were out for %.3f s in all; "
			  "--max-overhead 0 keeps them in",
			  (double)trace_printer->unwatched / NSEC_PER_SEC);
	if (trace_printer->lost || trace_printer->throttled)
		g_message("the trace has gaps: %s"
			  "; ask for fewer events, or try a larger -m or --history",
			  losses);
}
