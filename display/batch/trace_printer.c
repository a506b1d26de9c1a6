#include "display/batch/trace_printer.h"

#include "config/base/spelling.h"
#include "display/formats/format.h"
#include "display/formats/trace_line.h"
#include "display/text/figures.h"

/* Text is written out whenever there is this much. */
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

struct trace_printer *trace_printer_new(const struct report_options *options, struct trace *trace)
{
	struct trace_printer *printer = g_new0(struct trace_printer, 1);
	struct trace_layout *layout = &printer->layout;

	printer->trace = trace;
	printer->style = formats[options->settings->output.format]->trace;
	layout->stacks = options->stacks.enabled;
	for (char **name = options->settings->output.fields; *name; name++)
		layout->fields[layout->count++] = spelling_find(*name, fields_of_trace);
	return printer;
}

void trace_printer_free(struct trace_printer *printer)
{
	g_free(printer);
}

void trace_printer_print_heading(const struct trace_printer *printer, GString *out)
{
	if (printer->style->print_heading)
		printer->style->print_heading(out, &printer->layout);
}

static bool print_line(void *context, const struct trace_line *line)
{
	struct trace_printer *printer = context;

	if (line->kind == TRACE_EVENT_LOST)
		printer->lost += line->count;
	if (line->kind == TRACE_EVENT_THROTTLED)
		printer->throttled += line->count;
	if (line->kind == TRACE_EVENT_UNWATCHED)
		printer->unwatched += line->count;
	if (line->kind < TRACE_EVENT_LOST)
		printer->style->print_event(printer->out, &printer->layout, line);
	else
		printer->style->print_loss(printer->out, &printer->layout, line);
	return printer->out->len < RUN_BYTES;
}

bool trace_printer_print(struct trace_printer *printer, GString *out,
			 const struct interval *interval)
{
	printer->out = out;
	return trace_read(printer->trace, interval, print_line, printer);
}

void trace_printer_tell_rest(const struct trace_printer *printer)
{
	g_autofree char *losses = figures_losses(printer->lost, printer->throttled);

	if (printer->unwatched)
		g_message("the trace has gaps: probes were out for %.3f s in all; "
			  "--max-overhead 0 keeps them in",
			  (double)printer->unwatched / NSEC_PER_SEC);
	if (printer->lost || printer->throttled)
		g_message("the trace has gaps: %s"
			  "; ask for fewer events, or try a larger -m or --history",
			  losses);
}
