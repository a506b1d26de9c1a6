#include "display/batch/annotate_report.h"

#include "display/formats/annotation.h"

struct annotate_report {
	const struct event_info *info;
	struct annotation *annotation;
	struct query query;
	bool counting; /* a report is under way */
	bool seen;
};

bool annotate_report_can_print(const struct settings *settings, GError **error)
{
	enum output_format format = settings->output.format;

	if (!settings->annotate.symbol || format == FORMAT_TEXT || format == FORMAT_JSON)
		return true;
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    "--sym-annotate prints only --format=text or json");
	return false;
}

struct annotate_report *annotate_report_new(const struct event_info *info)
{
	struct annotate_report *annotate_report = g_new0(struct annotate_report, 1);

	annotate_report->info = info;
	annotate_report->annotation = annotation_new(NULL, info->run->settings->annotate.symbol);
	annotate_report->query.filter = info->run->settings->rows.filter;
	return annotate_report;
}

void annotate_report_free(struct annotate_report *annotate_report)
{
	annotation_free(annotate_report->annotation);
	g_free(annotate_report);
}

bool annotate_report_follow(struct annotate_report *annotate_report, struct history *history)
{
	const struct settings *settings = annotate_report->info->run->settings;

	if (!annotate_report->counting && !settings->input)
		annotation_prefetch(annotate_report->annotation, history, &annotate_report->query);
	annotation_update(annotate_report->annotation, !settings->annotate.hide_source);
	return annotation_progress(annotate_report->annotation) != ANNOTATION_READY;
}

void annotate_report_add(struct annotate_report *annotate_report, struct history *history,
			 const struct interval *interval)
{
	annotate_report->counting = true;
	annotate_report->query.from = interval->from;
	annotate_report->query.to = interval->to;
	annotation_count(annotate_report->annotation, history, &annotate_report->query);
	if (interval->whole)
		annotation_finish_counts(annotate_report->annotation);
}

void annotate_report_print(struct annotate_report *annotate_report, GString *out)
{
	if (annotate_report->info->run->settings->output.format == FORMAT_JSON)
		annotation_print_json(out, annotate_report->info, annotate_report->annotation);
	else
		annotation_print_text(out, annotate_report->info, annotate_report->annotation);
	annotate_report->seen |= annotate_report->annotation->counts.total > 0;
	annotate_report->counting = false;
	annotation_reset(annotate_report->annotation);
}

void annotate_report_tell_rest(const struct annotate_report *annotate_report)
{
	if (!annotate_report->seen)
		g_message("no sample fell in %s; spell it as a report's Symbol column does",
			  annotate_report->annotation->symbol);
}
