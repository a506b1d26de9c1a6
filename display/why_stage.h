/*
 * A stage of --why, or of its view, is one session that is weighed as a whole once it has ended.
 * The costly stage takes stacks and waits beside a run that has only the cheap figures. Display
 * thread.
 */
#pragma once

#include "display/text/why_answer.h"
#include "live/session.h"

/* Start with all zeroes, or with a session of the caller's. */
struct why_stage {
	struct session *session;
	struct name_wait name_wait;
};

/* Takes stacks and waits of the target of `running`, for WHY_SECONDS. */
bool why_stage_start(struct why_stage *stage, const struct session *running, GError **error);

/* Destroys its session, if it has one. */
void why_stage_clear(struct why_stage *stage);

/* For poll(); -1 without a session. When it is readable, call session_update(). */
int why_stage_fd(const struct why_stage *stage);

/* For poll(): -1 while it runs, then the time left for names, and 0 once it can be weighed. */
int why_stage_timeout(struct why_stage *stage);

/* Of the query, only the choice of tasks matters. */
struct why_answer *why_stage_weigh(const struct why_stage *stage, const struct query *tasks);
