/*
 * Turns waits on during a live run. The kernel cannot add them to open events, so they are a second
 * session beside the first, with its own history, and they cost nothing once that is destroyed.
 * Display thread.
 */
#pragma once

#include "live/session.h"

/* Its events, by index. */
enum {
	WAIT_SESSION_OFF_CPU,
	WAIT_SESSION_CLOCK,
	WAIT_SESSION_WALL,
};

/* False if the task has ended, or if its id has passed to one that started after `time`. */
bool task_lives_since(pid_t id, uint64_t time);

/*
 * Takes waits, clock samples, stacks and cgroups of the process `pid`, or with 0 of the whole
 * target of `running`. It ends by itself after `duration`, unless that is 0. Poll, update and query
 * it like any session, and destroy it before the settings of `running` are freed.
 */
struct session *wait_session_start(const struct session *running, pid_t pid, uint64_t duration,
				   GError **error);
