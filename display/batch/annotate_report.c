#include "display/batch/annotate_report.h"
#include "config/parse/option_values.h"
#include "display/formats/format.h"
#include "live/query/annotate/annotation.h"

struct annotate_report {
	const struct event_info *info;
	struct annotation *annotation;
	struct query query;
	bool counting; /* a report is under way */
	bool seen;
};

bool annotate_report_can_print(const struct settings *settings, GError **error)
{
	g_autofree char *able = format_list(FORMAT_ANNOTATE);

	return !settings->annotate.symbol || format_can(settings->output.format, FORMAT_ANNOTATE) ||
	       option_error(error, "--sym-annotate prints only --format=%s", able);
}

struct annotate_report *annotate_report_new(const struct event_info *info)
{
	struct annotate_report *report = g_new0(struct annotate_report, 1);

	report->info = info;
	report->annotation = annotation_new(NULL, info->run->settings->annotate.symbol);
	report->query.filter = info->run->settings->rows.filter;
	return report;
}

void annotate_report_free(struct annotate_report *report)
{
	annotation_free(report->annotation);
	g_free(report);
}

bool annotate_report_follow(struct annotate_report *report, struct history *history)
{
	const struct settings *settings = report->info->run->settings;

	if (!report->counting && !settings->input)
		annotation_prefetch(report->annotation, history, &report->query);
	annotation_update(report->annotation, !settings->annotate.hide_source);
	return annotation_progress(report->annotation) != ANNOTATION_READY;
}

void annotate_report_add(struct annotate_report *report, struct history *history,
			 const struct interval *interval)
{
	report->counting = true;
	report->query.from = interval->from;
	report->query.to = interval->to;
	annotation_count(report->annotation, history, &report->query);
	if (interval->whole)
		annotation_finish_counts(report->annotation);
}

void annotate_report_print(struct annotate_report *report, GString *out)
{
	const struct format *format = formats[report->info->run->settings->output.format];

	format->print_annotation(out, report->info, report->annotation);
	report->seen |= report->annotation->counts.total > 0;
	report->counting = false;
	annotation_reset(report->annotation);
}

void annotate_report_tell_rest(const struct annotate_report *report)
{
	if (!report->seen)
		g_message("no sample fell in %s; spell it as a report's Symbol column does",
			  report->annotation->symbol);
}
