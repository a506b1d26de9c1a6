#include "display/batch/adviser.h"

#include "display/words/advice.h"
#include "display/words/escape.h"
#include "display/words/omitted.h"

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

struct adviser {
	const struct session_info *info;
	struct gaps *round;
	bool had_round;
	struct totals past; /* of the rounds that are over; only the span and idle waits */
	struct told *told;  /* by reason, in a GRcBox */
};

struct adviser *adviser_new(const struct session_info *info, const struct adviser *fellow)
{
	struct adviser *adviser = g_new0(struct adviser, 1);

	adviser->info = info;
	adviser->round = gaps_new();
	adviser->told = fellow ? g_rc_box_acquire(fellow->told)
			       : g_rc_box_alloc0(GAP_REASON_COUNT * sizeof(struct told));
	return adviser;
}

static void clear_told(void *data)
{
	struct told *told = data;

	for (int reason = 0; reason < GAP_REASON_COUNT; reason++) {
		for (unsigned int i = 0; i < told[reason].count; i++)
			g_free(told[reason].subjects[i]);
	}
}

void adviser_free(struct adviser *adviser)
{
	g_rc_box_release_full(adviser->told, clear_told);
	gaps_free(adviser->round);
	g_free(adviser);
}

static void start_round(struct adviser *adviser)
{
	adviser->past.span += adviser->round->totals.span;
	adviser->past.idle += adviser->round->totals.idle;
	adviser->past.idle_unrecorded += adviser->round->totals.idle_unrecorded;
	gaps_free(adviser->round);
	adviser->round = gaps_new();
	adviser->had_round = true;
}

void adviser_add(struct adviser *adviser, struct history *history, const struct query *query)
{
	/* A round that could not be told is dropped. Its gaps will come up again if they last. */
	if (adviser_is_ready(adviser))
		start_round(adviser);
	gaps_add(adviser->round, history, query, adviser->info);
}

bool adviser_is_ready(const struct adviser *adviser)
{
	const struct totals *totals = &adviser->round->totals;

	return totals->samples + totals->lost + totals->throttled >= ROUND_SAMPLES;
}

/* Returns false if there is no news: neither another run of a program nor another thread is. */
static bool remember(struct told *told, const struct gap *gap)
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

static void tell(const struct adviser *adviser, const struct gap *gap)
{
	g_autofree char *finding = advice_finding(gap, adviser->info);
	g_autofree char *cure = advice_cure(gap, adviser->info);
	g_autoptr(GString) line = g_string_new(NULL);

	if (adviser->info->event_count > 1) {
		escape_text(g_string_append(line, "for "), adviser->info->event);
		g_string_append(line, ", ");
	}
	escape_text(line, finding);
	escape_text(g_string_append_c(line, ' '), cure);
	if ((adviser->info->settings->output.format == FORMAT_FOLDED ||
	     adviser->info->settings->output.format == FORMAT_PPROF) &&
	    (gap->reason == GAP_NO_JIT_MAP || gap->reason == GAP_NOT_IN_JIT_MAP))
		g_string_append(line, " A map that comes before the run ends still names them.");
	if (adviser->info->untimed)
		g_message("%s", line->str);
	else
		g_message("in %s %.1f s, %s",
			  adviser->info->settings->input ? "a recorded" : "the last",
			  (double)adviser->round->totals.span / NSEC_PER_SEC, line->str);
}

void adviser_tell(struct adviser *adviser)
{
	bool is_tail = adviser->had_round && !adviser_is_ready(adviser);

	for (size_t i = 0; i < adviser->round->list->len; i++) {
		struct gap gap = *(struct gap *)adviser->round->list->pdata[i];

		if (gap.reason == GAP_NAME_LOADING)
			gap.reason = GAP_NAME_LATE;
		/* A live run has said so at once. */
		if (gap.reason == GAP_UNWATCHED && !adviser->info->settings->input)
			continue;
		if (is_tail && gap.samples < TAIL_SAMPLES_MIN && gap.reason != GAP_LOST_TRACKING)
			continue;
		if (advice_matters(&gap) && remember(&adviser->told[gap.reason], &gap))
			tell(adviser, &gap);
	}
	start_round(adviser);
}

void adviser_tell_idle(const struct adviser *adviser)
{
	g_autofree char *words = omitted_describe_idle(&adviser->past);

	if (words && !adviser->info->is_sum)
		g_message("%s", words);
}
