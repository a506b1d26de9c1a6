#include "display/batch/annotate/annotator.h"

#include "display/batch/annotate/annotated.h"

struct annotator {
	const struct session_info *info;
	struct annotation *annotation;
	struct query query;
	bool counting; /* a report is under way */
	bool seen;
};

bool annotator_can_print(const struct settings *settings, GError **error)
{
	enum output_format format = settings->output.format;

	if (!settings->annotate.symbol || format == FORMAT_TEXT || format == FORMAT_JSON)
		return true;
	g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
		    "--sym-annotate prints only --format=text or json");
	return false;
}

struct annotator *annotator_new(const struct session_info *info)
{
	struct annotator *annotator = g_new0(struct annotator, 1);

	annotator->info = info;
	annotator->annotation = annotation_new(NULL, info->settings->annotate.symbol);
	annotator->query.filter = info->settings->rows.filter;
	return annotator;
}

void annotator_free(struct annotator *annotator)
{
	annotation_free(annotator->annotation);
	g_free(annotator);
}

bool annotator_follow(struct annotator *annotator, struct history *history)
{
	const struct settings *settings = annotator->info->settings;

	if (!annotator->counting && !settings->input)
		annotation_scout(annotator->annotation, history, &annotator->query);
	annotation_update(annotator->annotation, !settings->annotate.hide_source);
	return annotation_progress(annotator->annotation) != ANNOTATION_READY;
}

void annotator_add(struct annotator *annotator, struct history *history,
		   const struct interval *interval)
{
	annotator->counting = true;
	annotator->query.from = interval->from;
	annotator->query.to = interval->to;
	annotation_count(annotator->annotation, history, &annotator->query);
	if (interval->whole)
		annotation_settle(annotator->annotation);
}

void annotator_print(struct annotator *annotator, GString *out)
{
	if (annotator->info->settings->output.format == FORMAT_JSON)
		annotated_print_json(out, annotator->info, annotator->annotation);
	else
		annotated_print_text(out, annotator->info, annotator->annotation);
	annotator->seen |= annotator->annotation->heat.total > 0;
	annotator->counting = false;
	annotation_reset(annotator->annotation);
}

void annotator_tell_rest(const struct annotator *annotator)
{
	if (!annotator->seen)
		g_message("no sample fell in %s; spell it as a report's Symbol column does",
			  annotator->annotation->symbol);
}
