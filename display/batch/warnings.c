#include "display/batch/warnings.h"

#include "display/text/diagnostic_advice.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "display/text/filter_description.h"
#include "display/text/omitted_rows.h"

#define ROUND_SAMPLES 1000

/* The last round of a longer run may be too short to judge by shares alone. */
#define TAIL_SAMPLES_MIN 100

/* Warnings for each reason. It bounds both the memory and the log. */
#define SUBJECTS_MAX 8

struct told {
	unsigned int count;
	char *subjects[SUBJECTS_MAX];
	int32_t pids[SUBJECTS_MAX];
};

struct warnings {
	const struct event_info *info;
	struct diagnostics *round;
	struct diagnostics *finished; /* the other rounds, for a report on the whole run; or NULL */
	bool had_round;
	struct totals past; /* of finished rounds; only the span and idle waits */
	struct told *told;  /* by reason, in a GRcBox */
};

struct warnings *warnings_new(const struct event_info *info, const struct warnings *shared_with)
{
	struct warnings *warnings = g_new0(struct warnings, 1);

	warnings->info = info;
	warnings->round = diagnostics_new();
	if (format_can(info->run->settings->output.format, FORMAT_WHOLE_RUN))
		warnings->finished = diagnostics_new();
	warnings->told = shared_with ? g_rc_box_acquire(shared_with->told)
				     : g_rc_box_alloc0(DIAG_REASON_COUNT * sizeof(struct told));
	return warnings;
}

static void clear_told(void *data)
{
	struct told *told = data;

	for (int reason = 0; reason < DIAG_REASON_COUNT; reason++) {
		for (unsigned int i = 0; i < told[reason].count; i++)
			g_free(told[reason].subjects[i]);
	}
}

void warnings_free(struct warnings *warnings)
{
	g_rc_box_release_full(warnings->told, clear_told);
	diagnostics_free(warnings->round);
	g_clear_pointer(&warnings->finished, diagnostics_free);
	g_free(warnings);
}

static void start_round(struct warnings *warnings)
{
	warnings->past.span += warnings->round->totals.span;
	warnings->past.idle += warnings->round->totals.idle;
	warnings->past.idle_unrecorded += warnings->round->totals.idle_unrecorded;
	if (warnings->finished)
		diagnostics_merge(warnings->finished, warnings->round, warnings->info);
	diagnostics_free(warnings->round);
	warnings->round = diagnostics_new();
	warnings->had_round = true;
}

void warnings_add(struct warnings *warnings, struct history *history, const struct query *query)
{
	/* Drop a round that could not be printed. A lasting problem shows again in the next. */
	if (warnings_is_ready(warnings))
		start_round(warnings);
	diagnostics_add(warnings->round, history, query, warnings->info);
}

struct diagnostics *warnings_sum_up(const struct warnings *warnings)
{
	struct diagnostics *sum = diagnostics_new();

	if (warnings->finished)
		diagnostics_merge(sum, warnings->finished, warnings->info);
	diagnostics_merge(sum, warnings->round, warnings->info);
	return sum;
}

bool warnings_is_ready(const struct warnings *warnings)
{
	const struct totals *totals = &warnings->round->totals;

	return totals->samples + totals->lost + totals->throttled >= ROUND_SAMPLES;
}

/* Returns false if that program or process was warned of already, or there are too many. */
static bool remember(struct told *told, const struct diagnostic *problem)
{
	for (unsigned int i = 0; i < told->count; i++) {
		if (!strcmp(told->subjects[i], problem->subject) ||
		    (problem->pid && told->pids[i] == problem->pid))
			return false;
	}
	if (told->count == SUBJECTS_MAX)
		return false;
	told->subjects[told->count] = g_strdup(problem->subject);
	told->pids[told->count++] = problem->pid;
	return true;
}

static void tell(const struct warnings *warnings, const struct diagnostic *problem)
{
	g_autofree char *finding = advice_finding(problem, warnings->info);
	g_autofree char *cure = advice_cure(problem, warnings->info, NULL);
	g_autoptr(GString) line = g_string_new(NULL);

	if (warnings->info->run->event_count > 1) {
		escape_text(g_string_append(line, "for "), warnings->info->name);
		g_string_append(line, ", ");
	}
	escape_text(line, finding);
	escape_text(g_string_append_c(line, ' '), cure);
	if (format_can(warnings->info->run->settings->output.format, FORMAT_WHOLE_RUN) &&
	    !warnings->info->run->settings->input &&
	    (problem->reason == DIAG_NO_JIT_MAP || problem->reason == DIAG_NOT_IN_JIT_MAP))
		g_string_append(line, " A map that comes before the run ends still names them.");
	if (warnings->info->run->untimed)
		g_message("%s", line->str);
	else
		g_message("in %s %.1f s, %s",
			  warnings->info->run->settings->input ? "a recorded" : "the last",
			  (double)warnings->round->totals.span / NSEC_PER_SEC, line->str);
}

void warnings_tell(struct warnings *warnings)
{
	bool is_tail = warnings->had_round && !warnings_is_ready(warnings);

	for (size_t i = 0; i < warnings->round->list->len; i++) {
		struct diagnostic problem = *(struct diagnostic *)warnings->round->list->pdata[i];

		if (problem.reason == DIAG_NAME_LOADING)
			problem.reason = DIAG_NAME_LATE;
		/* A live run has warned of this when it happened. */
		if (problem.reason == DIAG_UNWATCHED && !warnings->info->run->settings->input)
			continue;
		if (is_tail && problem.samples < TAIL_SAMPLES_MIN &&
		    problem.reason != DIAG_LOST_TRACKING)
			continue;
		if (advice_matters(&problem) && remember(&warnings->told[problem.reason], &problem))
			tell(warnings, &problem);
	}
	start_round(warnings);
}

void warnings_tell_idle(const struct warnings *warnings)
{
	g_autofree char *words = omitted_describe_idle(&warnings->past);

	if (words && !warnings->info->is_sum)
		g_message("%s", words);
}

#define GRACE_PERIOD (2 * NSEC_PER_SEC)

/* Only a table of functions gives rows to callers. */
static bool shows_callers_as_rows(const struct report_options *options)
{
	const struct output_settings *output = &options->settings->output;

	return figures_have_children(options) && !format_can(output->format, FORMAT_WHOLE_RUN) &&
	       !output->processes && !output->trace && !options->settings->annotate.symbol;
}

void unmatched_filter_add(struct unmatched_filter *state, struct session *session,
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

	if (state->told || state->matches.whole || !filter_can_miss(settings, &query.filter))
		return;
	for (; query.event < info->run->event_count; query.event++)
		filter_matches_add(&state->matches, session_history(session), &query);
	if (!session_names_pending(session, interval->from, interval->to))
		state->span += interval->to - interval->from;
}

void unmatched_filter_tell(struct unmatched_filter *state, struct session *session, bool ended)
{
	const struct settings *settings = session_run(session)->settings;
	g_autofree char *miss = NULL;

	if (state->told || (!ended && (settings->input || state->span < GRACE_PERIOD)))
		return;
	miss = filter_describe_miss(settings, &settings->rows.filter, &state->matches);
	if (miss)
		g_message("%sno sample matches %s", ended ? "" : "so far, ", miss);
	state->told = miss;
}
