#include "display/text/why_answer.h"

#include <inttypes.h>

#include "live/history/history.h"

struct why_answer *why_answer_new(struct history *history, const struct event_info *events,
				  const struct query *query, enum findings_depth depth)
{
	struct why_answer *answer = g_new0(struct why_answer, 1);

	answer->findings = findings_query(history, events, query, depth);
	answer->from = query->from;
	answer->to = query->to;
	answer->wall_time = g_get_real_time() - (int64_t)(clock_now() - query->to) / 1000;
	answer->waits_span = answer->findings->has_waits ? answer->findings->span : 0;
	answer->lost = history_count_losses(history, query->from, query->to, EVENT_ANY).lost;
	answer->shortfall = g_strdup(events->status->shortfall);
	return answer;
}

void why_answer_free(struct why_answer *answer)
{
	if (!answer)
		return;
	findings_free(answer->findings);
	g_free(answer->shortfall);
	g_free(answer);
}

void why_answer_merge(struct why_answer *answer, struct why_answer *part)
{
	findings_merge(answer->findings, g_steal_pointer(&part->findings));
	answer->waits_span = part->waits_span;
	answer->lost += part->lost;
	if (part->shortfall) {
		g_free(answer->shortfall);
		answer->shortfall = g_steal_pointer(&part->shortfall);
	}
	why_answer_free(part);
}

char *why_describe_finding(const struct finding *finding)
{
	if (!finding->pid)
		return g_strdup(finding->text);
	return g_strdup_printf("%s  [pid %d%s]", finding->text, finding->pid,
			       finding->processes > 1 ? ", .." : "");
}

char *why_describe_none(const struct why_answer *answer)
{
	const struct findings *findings = answer->findings;

	if (findings->span < FINDINGS_SPAN_MIN)
		return g_strdup("Cannot tell: the time that was watched is too short.");
	if (!answer->waits_span)
		return g_strdup_printf("Nothing in its CPU time is slowing it, but waits were not "
				       "taken. It uses %.2f cores.",
				       findings->cores);
	if (!findings->has_tasks)
		return g_strdup("Cannot tell: " WHY_NO_TASKS ".");
	return g_strdup_printf("%s: nothing that was measured is slowing it. It uses %.2f cores.",
			       answer->shortfall || answer->lost ? "No finding" : "Healthy",
			       findings->cores);
}

static double to_seconds(uint64_t time)
{
	return (double)time / NSEC_PER_SEC;
}

char *why_describe_range(const struct why_answer *answer)
{
	GString *text = g_string_new(NULL);

	g_string_printf(text, "Watched %.1f s", to_seconds(answer->findings->span));
	if (!answer->waits_span)
		g_string_append(text, ", without waits");
	else if (answer->waits_span < answer->findings->span)
		g_string_append_printf(text, ", %.1f s of it with stacks and waits",
				       to_seconds(answer->waits_span));
	if (answer->lost)
		g_string_append_printf(text, ", and lost %" PRIu64 " samples", answer->lost);
	return g_string_free(text, false);
}
