#include "display/why_stage.h"

#include "live/wait_session.h"

/* Most names have loaded while it ran, and someone is waiting for the answer. */
#define NAMES_WAIT_MS 700

/* Past this, /proc no longer tells of the time that was watched. */
#define PRESENT (2 * NSEC_PER_SEC)

bool why_stage_start(struct why_stage *stage, const struct session *running, GError **error)
{
	*stage = (struct why_stage){
		.session = wait_session_start(running, 0, WHY_SECONDS * NSEC_PER_SEC, error),
	};
	return stage->session;
}

void why_stage_clear(struct why_stage *stage)
{
	g_clear_pointer(&stage->session, session_destroy);
}

int why_stage_fd(const struct why_stage *stage)
{
	return stage->session ? session_fd(stage->session) : -1;
}

static struct interval range_of(const struct why_stage *stage)
{
	return (struct interval){ session_run(stage->session)->start,
				  session_newest(stage->session), true };
}

int why_stage_timeout(struct why_stage *stage)
{
	struct interval range;
	int64_t deadline;

	if (!stage->session || session_state(stage->session) == SESSION_RUNNING)
		return -1;
	range = range_of(stage);
	deadline = session_wait_for_names(stage->session, &stage->name_wait, &range, NAMES_WAIT_MS,
					  false) -
		   clock_ms();
	return MAX(deadline, 0);
}

struct why_answer *why_stage_weigh(const struct why_stage *stage, const struct query *tasks)
{
	const struct interval range = range_of(stage);
	struct query query = *tasks;

	query.from = range.from;
	query.to = range.to;
	return why_answer_new(session_history(stage->session), session_events(stage->session),
			      &query,
			      clock_now() < range.to + PRESENT ? FINDINGS_LIVE : FINDINGS_STORED);
}
