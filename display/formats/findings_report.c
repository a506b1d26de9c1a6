/* The report of --why, as text and as json. */
#include <json.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "display/text/why_answer.h"

void findings_print_text(GString *out, const struct findings_report *report)
{
	const struct why_answer *answer = report->answer;
	const struct findings *findings = answer->findings;
	g_autofree char *none = findings->count ? NULL : why_describe_none(answer);
	g_autofree char *range = why_describe_range(answer);
	char time[FIGURE_SIZE];

	for (size_t i = 0; i < findings->count; i++) {
		g_autofree char *sentence = why_describe_finding(&findings->list[i]);

		g_string_append_printf(out, "%zu. ", i + 1);
		escape_text(out, sentence);
		g_string_append_c(out, '\n');
	}
	if (none)
		g_string_append_printf(out, "%s\n", none);
	g_string_append_printf(out, "\n%s  ", figures_time(time, answer->wall_time));
	escape_text(out, report->host);
	g_string_append_printf(out, "  %s; ktop used %.2f s of CPU.\n", range,
			       (double)report->own_cpu_time / NSEC_PER_SEC);
}

static void add_name(struct json_object *object, const char *key, const char *name)
{
	if (name)
		json_add(object, key, json_object_new_string(name));
}

static struct json_object *new_finding(const struct finding *finding)
{
	struct json_object *object = json_object_new_object();

	add_name(object, "kind", finding_kind_name(finding->kind));
	add_name(object, "text", finding->text);
	if (finding->pid)
		json_add(object, "pid", json_object_new_int(finding->pid));
	if (finding->processes)
		json_add(object, "processes", json_object_new_uint64(finding->processes));
	add_name(object, "comm", finding->comm);
	add_name(object, "cgroup", finding->cgroup);
	add_name(object, "symbol", finding->symbol);
	if (finding->unsure)
		json_add(object, "unsure", json_object_new_boolean(true));
	return object;
}

static void add_seconds(struct json_object *object, const char *key, uint64_t time)
{
	json_add(object, key, json_new_fixed((double)time / NSEC_PER_SEC, 6));
}

void findings_print_json(GString *out, const struct findings_report *report)
{
	const struct why_answer *answer = report->answer;
	const struct findings *findings = answer->findings;
	struct json_object *object = json_object_new_object();
	struct json_object *missing = json_object_new_array();
	struct json_object *list = json_object_new_array();
	char time[FIGURE_SIZE];

	if (answer->shortfall)
		json_object_array_add(missing, json_object_new_string(answer->shortfall));
	if (!findings->has_tasks)
		json_object_array_add(missing, json_object_new_string(WHY_NO_TASKS));
	for (size_t i = 0; i < findings->count; i++)
		json_object_array_add(list, new_finding(&findings->list[i]));

	json_add(object, "version", json_object_new_int(JSON_VERSION));
	add_name(object, "time", figures_time(time, answer->wall_time));
	add_seconds(object, "seconds", findings->span);
	add_name(object, "host", report->host);
	add_seconds(object, "waits_seconds", answer->waits_span);
	add_seconds(object, "own_cpu_seconds", report->own_cpu_time);
	json_add(object, "cores", json_new_fixed(findings->cores, 2));
	json_add(object, "lost", json_object_new_uint64(answer->lost));
	json_add(object, "missing", missing);
	json_add(object, "findings", list);
	json_print_line(out, object);
}
