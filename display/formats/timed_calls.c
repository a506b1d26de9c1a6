#include "display/formats/timed_calls.h"

#include <json.h>

#include "display/text/call_lines.h"
#include "display/text/escape.h"

static void print_line(void *out, int indent, bool is_title G_GNUC_UNUSED, const char *text)
{
	g_string_append_printf(out, "%*s", indent, "");
	escape_text(out, text);
	g_string_append_c(out, '\n');
}

void timed_calls_print_text(GString *out, const struct report *report)
{
	const struct line_sink sink = { print_line, out };

	for (size_t i = 0; !report->options->hierarchy && i < report->count; i++)
		call_lines_histogram(&sink, &report->options->sort, &report->rows[i]);
	call_lines_slowest(&sink, report->slow_calls);
}

static struct json_object *new_histogram(const struct call_times *times)
{
	g_autoptr(GArray) bars = call_times_histogram(times);
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < bars->len; i++) {
		const struct histogram_bar *bar = &g_array_index(bars, struct histogram_bar, i);
		struct json_object *object = json_object_new_object();

		json_add(object, "from_ns", json_object_new_uint64(bar->from));
		json_add(object, "to_ns", json_object_new_uint64(bar->to));
		json_add(object, "calls", json_object_new_uint64(bar->calls));
		json_object_array_add(array, object);
	}
	return array;
}

void timed_calls_add_to_json_row(struct json_object *object, const struct row *row)
{
	static const struct {
		const char *key;
		unsigned int percent;
	} ranks[] = { { "p50_ns", 50 }, { "p90_ns", 90 }, { "p99_ns", 99 }, { "max_ns", 100 } };
	const struct call_times *times = row->times;

	json_add(object, "calls", json_object_new_uint64(row->samples));
	json_add(object, "under_way", json_object_new_uint64(times ? times->under_way : 0));
	json_add(object, "total_ns", json_object_new_uint64(times ? times->total : 0));
	for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
		json_add(object, ranks[i].key,
			 row->samples ? json_object_new_uint64(
						call_times_percentile(times, ranks[i].percent))
				      : NULL);
	json_add(object, "histogram", new_histogram(times));
}

static struct json_object *new_call(const struct slow_call *call)
{
	struct json_object *object = json_object_new_object();
	struct json_object *stack = json_object_new_array();
	char time[FIGURE_SIZE];

	json_add(object, "duration_ns", json_object_new_uint64(call->duration));
	json_add(object, "time", json_object_new_string(figures_exact_time(time, call->wall_time)));
	json_add(object, "comm", json_object_new_string(call->comm));
	json_add(object, "pid", json_object_new_int(call->pid));
	json_add(object, "tid", json_object_new_int(call->tid));
	json_add(object, "arguments", json_object_new_string(call->arguments));
	for (size_t i = 0; i < call->stack->len; i++)
		json_object_array_add(stack, json_object_new_string(call->stack->pdata[i]));
	json_add(object, "stack", stack);
	return object;
}

static struct json_object *new_calls(const GPtrArray *calls)
{
	struct json_object *array = json_object_new_array();

	for (size_t i = 0; i < calls->len; i++)
		json_object_array_add(array, new_call(calls->pdata[i]));
	return array;
}

void timed_calls_add_to_json(struct json_object *object, const struct slow_calls *calls)
{
	json_add(object, "slowest", new_calls(calls->returned));
	json_add(object, "under_way", new_calls(calls->under_way));
}
