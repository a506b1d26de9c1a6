#include <json.h>
#include <stdlib.h>

#include "display/formats/format.h"
#include "display/formats/process_list.h"
#include "display/formats/timed_calls.h"
#include "display/formats/trace_line.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "live/query/diagnostics.h"

void json_add(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

void json_print_line(GString *out, struct json_object *object)
{
	escape_json(out, json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
	g_string_append_c(out, '\n');
	json_object_put(object);
}

struct json_object *json_new_fixed(double value, unsigned int decimals)
{
	char text[FIGURE_SIZE];

	return json_object_new_double_s(value, figures_fixed(text, value, decimals, ""));
}

static void add_cpu_seconds(struct json_object *object, const struct report *report,
			    uint64_t weight, uint64_t cpu_time)
{
	const struct event_info *info = report->info;
	uint64_t amount = figures_amount(info, weight, cpu_time);

	if (info->tells_cpu_time && info->run->sides != SIDES_DELTA)
		json_add(object, "cpu_seconds",
			 json_new_fixed(
				 figures_cpu_time(info, report->totals, amount) / NSEC_PER_SEC, 6));
}

static struct json_object *new_figure(const struct comparison *comparison, double figure)
{
	char text[FIGURE_SIZE];

	return json_object_new_double_s(figure, comparison_number(text, comparison, figure));
}

static void add_change(struct json_object *object, const struct comparison *comparison,
		       struct change change)
{
	json_add(object, "change", new_figure(comparison, change.now - change.before));
	json_add(object, "before", new_figure(comparison, change.before));
	json_add(object, "now", new_figure(comparison, change.now));
	json_add(object, "within_noise",
		 json_object_new_boolean(diff_is_noise(&comparison->diff, change)));
}

static struct json_object *new_weight(const struct event_info *info, uint64_t weight)
{
	char text[FIGURE_SIZE];

	if (!strchr(figures_weight(text, info, weight), '.'))
		return json_object_new_uint64(g_ascii_strtoull(text, NULL, 10));
	return json_object_new_double_s(g_ascii_strtod(text, NULL), text);
}

static struct json_object *new_share(double part, uint64_t whole)
{
	return json_new_fixed(whole ? 100 * part / (double)whole : 0, 2);
}

static struct json_object *new_row(const struct report *report, const struct row *row)
{
	const struct sort_order *sort = &report->options->sort;
	struct json_object *object = json_object_new_object();
	uint64_t whole = report->totals->weight;
	double self = row_signed_self(report->info, row);

	json_add(object, "self", new_share(self, whole));
	if (figures_have_children(report->options))
		json_add(object, "children", new_share(row_signed_children(row), whole));
	json_add(object, "samples", json_object_new_uint64(row->samples));
	json_add(object, "period",
		 self < 0 ? json_object_new_int64(-(int64_t)row->self)
			  : new_weight(report->info, row->self));
	add_cpu_seconds(object, report, row->self, row->cpu_time);
	if (!report->info->weighs_time && !report->info->run->untimed)
		json_add(object, "rate",
			 json_new_fixed(figures_per_second(report->totals, row->self), 2));
	if (report->comparison)
		add_change(object, report->comparison, row->change);
	if (report->info->times_calls)
		timed_calls_add_to_json_row(object, row);

	for (unsigned int i = 0; i < sort->count; i++) {
		const struct sort_key_info key = sort_key_describe(sort, sort->keys[i]);
		const char *value = row->values[sort->keys[i]];

		json_add(object, format_key_name(report->info->run, key.name),
			 key.numeric ? json_object_new_int64(strtoll(value, NULL, 10))
				     : json_object_new_string(value));
	}
	return object;
}

static struct json_object *new_stacks(const struct totals *totals)
{
	struct json_object *object = json_object_new_object();

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		if (end != STACK_PARTIAL || totals->partial)
			json_add(object, stack_end_name(end),
				 json_object_new_uint64(totals->stacks[end]));
	return object;
}

struct json_object *json_new_report(const struct report *report)
{
	const struct totals *totals = report->totals;
	struct json_object *object = json_object_new_object();
	char time[FIGURE_SIZE];

	json_add(object, "version", json_object_new_int(JSON_VERSION));
	json_add(object, "time",
		 totals->wall_time ? json_object_new_string(figures_time(time, totals->wall_time))
				   : NULL);
	json_add(object, "seconds",
		 report->info->run->untimed
			 ? NULL
			 : json_new_fixed((double)totals->span / NSEC_PER_SEC, 6));
	json_add(object, "host", json_object_new_string(report->info->run->host));
	json_add(object, "event", json_object_new_string(report->info->name));
	json_add(object, "samples", json_object_new_uint64(totals->samples));
	json_add(object, "period", new_weight(report->info, totals->weight));
	add_cpu_seconds(object, report, totals->weight, totals->cpu_time);
	if (report->info->tells_cpu_time && !report->info->cpu_time_measured)
		json_add(object, "cpu_estimated", json_object_new_boolean(true));
	if (report->info->has_waits) {
		json_add(object, "thinned", json_object_new_uint64(totals->thinned));
		json_add(object, "idle_period",
			 json_object_new_uint64(totals->idle + totals->idle_unrecorded));
	}
	if (totals->partial)
		json_add(object, "partial_period", json_object_new_uint64(totals->partial));
	if (totals->unwatched) {
		json_add(object, "estimated", json_object_new_boolean(true));
		json_add(object, "unwatched_seconds",
			 json_new_fixed((double)totals->unwatched / NSEC_PER_SEC, 6));
	}
	if (totals_are_multiplexed(totals, report->info))
		json_add(object, "multiplexed", json_object_new_boolean(true));
	if (report->info->lower_bound)
		json_add(object, "lower_bound", json_object_new_boolean(true));
	json_add(object, "lost", json_object_new_uint64(totals->lost));
	json_add(object, "throttled", json_object_new_uint64(totals->throttled));
	if (report->options->stacks.enabled)
		json_add(object, "stacks", new_stacks(totals));
	return object;
}

static struct json_object *new_baseline(const struct comparison *comparison)
{
	const struct comparison_side *side = &comparison->sides[SIDE_BEFORE];
	const struct report before = { &side->info->run->options, side->info,
				       .totals = &side->totals };
	struct json_object *object = json_new_report(&before);

	json_object_object_del(object, "version");
	json_add(object, "path", json_object_new_string(comparison->path));
	json_add(object, "measure", json_object_new_string(comparison_measure_name(comparison)));
	json_add(object, "matched", json_new_fixed(100 * comparison->diff.matched, 2));
	return object;
}

void json_add_omitted(struct json_object *object, const struct report *report)
{
	struct json_object *more = json_object_new_object();

	json_add(more, "rows", json_object_new_uint64(report->omitted.count));
	json_add(more, "self",
		 json_new_fixed(figures_percent(report->omitted.self, report->totals->weight), 2));
	json_add(object, "more", more);
}

static void json_print(GString *out, const struct report *report)
{
	struct json_object *object = json_new_report(report);
	struct json_object *rows = json_object_new_array();

	for (size_t i = 0; i < report->count; i++)
		json_object_array_add(rows, new_row(report, &report->rows[i]));
	if (report->comparison)
		json_add(object, "baseline", new_baseline(report->comparison));
	json_add(object, "rows", rows);
	json_add_omitted(object, report);
	if (report->slow_calls)
		timed_calls_add_to_json(object, report->slow_calls);
	json_print_line(out, object);
}

const struct format json_format = {
	.print_interval = json_print,
	.print_processes = process_list_print_json,
	.print_annotation = annotation_print_json,
	.print_findings = findings_print_json,
	.trace = &trace_json_style,
	.shows_losses = true,
};
