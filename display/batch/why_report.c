#include "display/batch/why_report.h"

#include "display/batch/warnings.h"
#include "display/formats/format.h"
#include "display/why_stage.h"
#include "live/wait_session.h"

#define WAITS_SPAN (WHY_SECONDS * NSEC_PER_SEC)

struct why_report {
	const struct run_info *run;
	struct query query;
	struct why_stage whole;
	struct why_stage waits;
	struct why_answer *waits_answer; /* once that stage is over */
	struct why_answer *answer;	 /* once it is printed */
	bool needs_waits;		 /* that stage is yet to start */
	uint64_t checked;		 /* for a plain finding, up to this time */
};

struct why_report *why_report_new(struct session *session)
{
	struct why_report *report = g_new0(struct why_report, 1);

	report->run = session_run(session);
	report->query.filter = report->run->settings->rows.filter;
	report->whole.session = session;
	report->needs_waits = !report->run->settings->event.off_cpu;
	return report;
}

void why_report_free(struct why_report *report)
{
	why_stage_clear(&report->waits);
	why_answer_free(report->waits_answer);
	why_answer_free(report->answer);
	g_free(report);
}

int why_report_fd(const struct why_report *report)
{
	return why_stage_fd(&report->waits);
}

static bool has_plain_finding(struct why_report *report)
{
	struct session *session = report->whole.session;
	struct query query = report->query;
	struct findings *findings;
	bool found;

	query.to = session_newest(session);
	if (query.to == report->checked || query.to < report->run->start + WAITS_SPAN)
		return false;
	query.from = query.to - WAITS_SPAN;
	report->checked = query.to;
	findings = findings_query(session_history(session), session_events(session), &query,
				  FINDINGS_PLAIN);
	found = findings->count;
	findings_free(findings);
	return found;
}

/* Returns the milliseconds until it must be called again, or -1 once the stage has started. */
static int start_waits_when_due(struct why_report *report)
{
	uint64_t latest = report->run->start + report->run->settings->time.duration - WAITS_SPAN;
	uint64_t now = clock_now();
	g_autoptr(GError) error = NULL;

	if (now < latest && !has_plain_finding(report))
		return (int)MIN((latest - now) / NSEC_PER_MSEC + 1, INT_MAX);
	report->needs_waits = false;
	if (!why_stage_start(&report->waits, report->whole.session, &error))
		g_message("no stacks and waits: %s", error->message);
	return -1;
}

static int follow_waits(struct why_report *report)
{
	int timeout;

	if (session_state(report->whole.session) == SESSION_STOPPED)
		session_stop(report->waits.session);
	session_update(report->waits.session);
	timeout = why_stage_timeout(&report->waits);
	if (!timeout) {
		report->waits_answer = why_stage_weigh(&report->waits, &report->query);
		why_stage_clear(&report->waits);
	}
	return timeout;
}

int why_report_follow(struct why_report *report)
{
	int timeout;

	if (report->needs_waits && session_state(report->whole.session) == SESSION_RUNNING)
		return start_waits_when_due(report);
	timeout = report->waits.session ? follow_waits(report) : 0;
	return timeout ?: why_stage_timeout(&report->whole);
}

void why_report_print(struct why_report *report, GString *out)
{
	struct why_answer *answer = why_stage_weigh(&report->whole, &report->query);
	const struct findings_report whole = { answer, report->run->host,
					       clock_read(CLOCK_PROCESS_CPUTIME_ID) };

	if (report->waits_answer)
		why_answer_merge(answer, g_steal_pointer(&report->waits_answer));
	formats[report->run->settings->output.format]->print_findings(out, &whole);
	report->answer = answer;
}

/* Missing names matter only where they have cost the worst finding its function. */
static void warn_of_names(const struct why_report *report, const struct finding *worst)
{
	const struct event_info *events = session_events(report->whole.session);
	struct query query = report->query;
	struct warnings *warnings;

	if (!worst->comm || worst->symbol || worst->kind == FINDING_MEMORY ||
	    worst->kind == FINDING_RUNQUEUE)
		return;
	query.from = report->answer->from;
	query.to = report->answer->to;
	query.zoom[SORT_PROCESS] = worst->comm;
	if (events->has_waits && worst->kind != FINDING_LOCK && worst->kind != FINDING_DISK &&
	    worst->kind != FINDING_NETWORK)
		query.event = WAIT_SESSION_CLOCK;
	warnings = warnings_new(&events[query.event], NULL);
	warnings_add(warnings, session_history(report->whole.session), &query);
	warnings_tell(warnings);
	warnings_free(warnings);
}

void why_report_tell_rest(const struct why_report *report)
{
	const struct settings *settings = report->run->settings;

	if (report->answer->findings->count)
		warn_of_names(report, report->answer->findings->list);
	if (settings->target.command && session_state(report->whole.session) == SESSION_TIME_UP)
		g_message("--why has watched for %g s; --duration gives a command longer",
			  (double)settings->time.duration / NSEC_PER_SEC);
}
