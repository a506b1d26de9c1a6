#include "display/batch/unmatched_filter.h"

#include "display/text/figures.h"
#include "display/text/filter_description.h"

#define GRACE_PERIOD (2 * NSEC_PER_SEC)

/* Only a table of functions gives rows to callers. */
static bool shows_callers_as_rows(const struct report_options *options)
{
	const struct output_settings *output = &options->settings->output;

	return figures_have_children(options) && !format_can(output->format, FORMAT_WHOLE_RUN) &&
	       !output->processes && !output->trace && !options->settings->annotate.symbol;
}

void unmatched_filter_add(struct unmatched_filter *watch, struct session *session,
			  const struct interval *interval)
{
	const struct event_info *info = session_events(session);
	const struct settings *settings = info->run->settings;
	struct query query = {
		.from = interval->from,
		.to = interval->to,
		.filter = settings->rows.filter,
		.children = shows_callers_as_rows(&info->run->options),
	};

	if (watch->told || watch->matches.whole || !filter_can_miss(settings, &query.filter))
		return;
	for (; query.event < info->run->event_count; query.event++)
		filter_matches_add(&watch->matches, session_history(session), &query);
	if (!session_names_pending(session, interval->from, interval->to))
		watch->span += interval->to - interval->from;
}

void unmatched_filter_tell(struct unmatched_filter *watch, struct session *session, bool ended)
{
	const struct settings *settings = session_run(session)->settings;
	g_autofree char *miss = NULL;

	if (watch->told || (!ended && (settings->input || watch->span < GRACE_PERIOD)))
		return;
	miss = filter_describe_miss(settings, &settings->rows.filter, &watch->matches);
	if (miss)
		g_message("%sno sample matches %s", ended ? "" : "so far, ", miss);
	watch->told = miss;
}
