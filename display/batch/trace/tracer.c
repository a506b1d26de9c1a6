#include "display/batch/trace/tracer.h"

#include "config/spelling.h"
#include "display/batch/trace/trace_style.h"
#include "display/words/figures.h"

/* The reader gets its turn after this much text. */
#define RUN_BYTES (64 << 10)

struct tracer {
	struct trace *trace;
	const struct trace_style *style;
	struct trace_layout layout;
	GString *out; /* within tracer_print() */
	uint64_t lost;
	uint64_t throttled;
	uint64_t unwatched;
};

static const struct trace_style *const styles[] = {
	[FORMAT_TEXT] = &trace_text_style,
	[FORMAT_JSON] = &trace_json_style,
	[FORMAT_TSV] = &trace_tsv_style,
};

struct tracer *tracer_new(const struct settings *settings, struct trace *trace)
{
	struct tracer *tracer = g_new0(struct tracer, 1);
	struct trace_layout *layout = &tracer->layout;

	tracer->trace = trace;
	tracer->style = styles[settings->output.format];
	layout->stacks = settings->stacks.enabled;
	for (char **name = settings->output.fields; *name; name++)
		layout->fields[layout->count++] = spelling_find(*name, fields_of_trace);
	return tracer;
}

void tracer_free(struct tracer *tracer)
{
	g_free(tracer);
}

void tracer_print_heading(const struct tracer *tracer, GString *out)
{
	if (tracer->style->print_heading)
		tracer->style->print_heading(out, &tracer->layout);
}

static bool print_line(void *context, const struct trace_line *line)
{
	struct tracer *tracer = context;

	if (line->kind == INCIDENT_LOST)
		tracer->lost += line->count;
	if (line->kind == INCIDENT_THROTTLED)
		tracer->throttled += line->count;
	if (line->kind == INCIDENT_UNWATCHED)
		tracer->unwatched += line->count;
	if (line->kind < INCIDENT_LOST)
		tracer->style->print_event(tracer->out, &tracer->layout, line);
	else
		tracer->style->print_loss(tracer->out, &tracer->layout, line);
	return tracer->out->len < RUN_BYTES;
}

bool tracer_print(struct tracer *tracer, GString *out, const struct interval *interval)
{
	tracer->out = out;
	return trace_read(tracer->trace, interval, print_line, tracer);
}

void tracer_tell_rest(const struct tracer *tracer)
{
	g_autofree char *losses = figures_losses(tracer->lost, tracer->throttled);

	if (tracer->unwatched)
		g_message("the trace has gaps: probes were out for %.3f s in all; "
			  "--max-overhead 0 keeps them in",
			  (double)tracer->unwatched / NSEC_PER_SEC);
	if (tracer->lost || tracer->throttled)
		g_message("the trace has gaps: %s"
			  "; ask for fewer events, or try a larger -m or --history",
			  losses);
}
