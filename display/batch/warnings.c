#include "display/batch/warnings.h"

#include "display/text/diagnostic_advice.h"
#include "display/text/escape.h"
#include "display/text/omitted_rows.h"

#define ROUND_SAMPLES 1000

/* The tail of a longer run is too short to judge by shares alone. */
#define TAIL_SAMPLES_MIN 100

/* For each reason. It bounds both the memory and the log. */
#define SUBJECTS_MAX 8

struct told {
	unsigned int count;
	char *subjects[SUBJECTS_MAX];
	int32_t pids[SUBJECTS_MAX];
};

struct warnings {
	const struct event_info *info;
	struct diagnostics *round;
	bool had_round;
	struct totals past; /* of the rounds that are over; only the span and idle waits */
	struct told *told;  /* by reason, in a GRcBox */
};

struct warnings *warnings_new(const struct event_info *info, const struct warnings *shared_with)
{
	struct warnings *warnings = g_new0(struct warnings, 1);

	warnings->info = info;
	warnings->round = diagnostics_new();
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
	g_free(warnings);
}

static void start_round(struct warnings *warnings)
{
	warnings->past.span += warnings->round->totals.span;
	warnings->past.idle += warnings->round->totals.idle;
	warnings->past.idle_unrecorded += warnings->round->totals.idle_unrecorded;
	diagnostics_free(warnings->round);
	warnings->round = diagnostics_new();
	warnings->had_round = true;
}

void warnings_add(struct warnings *warnings, struct history *history, const struct query *query)
{
	/* A round that could not be told is dropped. Its gaps will come up again if they last. */
	if (warnings_is_ready(warnings))
		start_round(warnings);
	diagnostics_add(warnings->round, history, query, warnings->info);
}

bool warnings_is_ready(const struct warnings *warnings)
{
	const struct totals *totals = &warnings->round->totals;

	return totals->samples + totals->lost + totals->throttled >= ROUND_SAMPLES;
}

/* Returns false if there is no news: neither another run of a program nor another thread is. */
static bool remember(struct told *told, const struct diagnostic *gap)
{
	for (unsigned int i = 0; i < told->count; i++) {
		if (!strcmp(told->subjects[i], gap->subject) ||
		    (gap->pid && told->pids[i] == gap->pid))
			return false;
	}
	if (told->count == SUBJECTS_MAX)
		return false;
	told->subjects[told->count] = g_strdup(gap->subject);
	told->pids[told->count++] = gap->pid;
	return true;
}

static void tell(const struct warnings *warnings, const struct diagnostic *gap)
{
	g_autofree char *finding = advice_finding(gap, warnings->info);
	g_autofree char *cure = advice_cure(gap, warnings->info);
	g_autoptr(GString) line = g_string_new(NULL);

	if (warnings->info->run->event_count > 1) {
		escape_text(g_string_append(line, "for "), warnings->info->name);
		g_string_append(line, ", ");
	}
	escape_text(line, finding);
	escape_text(g_string_append_c(line, ' '), cure);
	if (format_can(warnings->info->run->settings->output.format, FORMAT_WHOLE_RUN) &&
	    (gap->reason == DIAG_NO_JIT_MAP || gap->reason == DIAG_NOT_IN_JIT_MAP))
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
		struct diagnostic gap = *(struct diagnostic *)warnings->round->list->pdata[i];

		if (gap.reason == DIAG_NAME_LOADING)
			gap.reason = DIAG_NAME_LATE;
		/* A live run has said so at once. */
		if (gap.reason == DIAG_UNWATCHED && !warnings->info->run->settings->input)
			continue;
		if (is_tail && gap.samples < TAIL_SAMPLES_MIN && gap.reason != DIAG_LOST_TRACKING)
			continue;
		if (advice_matters(&gap) && remember(&warnings->told[gap.reason], &gap))
			tell(warnings, &gap);
	}
	start_round(warnings);
}

void warnings_tell_idle(const struct warnings *warnings)
{
	g_autofree char *words = omitted_describe_idle(&warnings->past);

	if (words && !warnings->info->is_sum)
		g_message("%s", words);
}
