#include "display/text/call_lines.h"

#include <inttypes.h>

#define BAR "########################################"
#define INDENT 2
#define STACK_INDENT 11

/* Longer arguments get a line of their own. */
#define SHORT_ARGUMENTS 24

static G_GNUC_PRINTF(4, 5) void add(const struct line_sink *sink, int indent, bool is_title,
				    const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sink->add(sink->context, indent, is_title, g_strchomp(text));
}

static void begin_section(const struct line_sink *sink, const char *title)
{
	sink->add(sink->context, 0, false, "");
	sink->add(sink->context, 0, true, title);
}

char *call_lines_duration(char text[FIGURE_SIZE], uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)nanoseconds;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
		value /= 1000;
	return figures_fixed(text, value, unit ? (value < 99.95) + (value < 9.995) : 0,
			     units[unit]);
}

static char *name_row(const struct sort_order *sort, const struct row *row)
{
	GString *text = g_string_new("Latency of");

	for (const enum sort_key *key = sort->keys; key < sort->keys + sort->count; key++) {
		const struct sort_key_info info = sort_key_describe(sort, *key);
		bool is_bare =
			*key < SORT_PAYLOAD ? !info.numeric : !strcmp(info.name, KEY_SYSCALL);

		if (row->values[*key] && strcmp(row->values[*key], NAME_NO_VALUE))
			g_string_append_printf(text, " %s%s%s", is_bare ? "" : info.name,
					       is_bare ? "" : "=", row->values[*key]);
	}
	return g_string_free(text, false);
}

void call_lines_histogram(const struct line_sink *sink, const struct sort_order *sort,
			  const struct row *row)
{
	g_autoptr(GArray) histogram = call_times_histogram(row->times);
	const struct histogram_bar *bars = (const void *)histogram->data;
	g_autofree char *title = name_row(sort, row);
	char from[FIGURE_SIZE], to[FIGURE_SIZE];
	uint64_t most = 1;

	for (size_t i = 0; i < histogram->len; i++)
		most = MAX(most, bars[i].calls);
	if (histogram->len)
		begin_section(sink, title);
	for (size_t i = 0; i < histogram->len; i++)
		add(sink, INDENT, false, "%-6s to %-6s %9" PRIu64 "  %.*s",
		    call_lines_duration(from, bars[i].from), call_lines_duration(to, bars[i].to),
		    bars[i].calls, (int)((bars[i].calls * strlen(BAR) + most - 1) / most), BAR);
}

static void add_calls(const struct line_sink *sink, const char *title, const GPtrArray *calls)
{
	char duration[FIGURE_SIZE], time[FIGURE_SIZE];

	if (calls->len)
		begin_section(sink, title);
	for (size_t i = 0; i < calls->len; i++) {
		const struct slow_call *call = calls->pdata[i];
		g_autoptr(GString) stack = g_string_new(NULL);
		bool is_short = strlen(call->arguments) <= SHORT_ARGUMENTS;

		add(sink, INDENT, false, "%-7s  %s  %s %d/%d  %s",
		    call_lines_duration(duration, call->duration),
		    figures_time(time, (int64_t)(call->wall_time / NSEC_PER_USEC)), call->comm,
		    call->pid, call->tid, is_short ? call->arguments : "");
		if (!is_short)
			sink->add(sink->context, STACK_INDENT, false, call->arguments);
		for (size_t frame = 0; frame < call->stack->len; frame++)
			g_string_append_printf(stack, "%s%s", frame ? " < " : "",
					       (char *)call->stack->pdata[frame]);
		if (call->stack->len > 1)
			sink->add(sink->context, STACK_INDENT, false, stack->str);
	}
}

void call_lines_slowest(const struct line_sink *sink, const struct slow_calls *calls)
{
	add_calls(sink, "Slowest calls", calls->returned);
	add_calls(sink, "Calls that have not returned yet", calls->under_way);
}
