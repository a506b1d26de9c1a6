/*
 * A session's state, for the two files that make it up: opening.c chooses a source of slices and
 * starts its thread, and session.c takes what that sends. Display thread; the collector thread is
 * lent the feed and its own source: the pump, the replay or the archive.
 */
#pragma once

#include "live/events/event_decoders.h"
#include "live/history/history.h"
#include "live/history/line_table_loader.h"
#include "live/probe/probes.h"
#include "live/source/live_source.h"
#include "live/source/perf_data_source.h"
#include "live/source/profile_source.h"
#include "live/taskstats/taskstats_thread.h"

struct session {
	struct settings settings; /* the user's, with what a recording or the probes decide */
	struct run_info run;
	struct run_status status;
	struct event_info *infos;
	const struct sampling *sampling;
	struct event_decoders *decoders;
	struct schedule schedule;
	struct probes *probes; /* or NULL */
	struct command *command;
	struct load_requests *requests; /* NULL with an archive */
	struct slice_sink sink;
	struct live_source live;
	struct perf_data_source replay;
	struct profile_source *profile_source; /* or NULL */
	pthread_t thread;
	bool thread_running;

	struct history *history;
	struct line_loader *line_loader;	   /* or NULL */
	struct taskstats_thread *taskstats_thread; /* or NULL */
	enum session_state state;
	uint64_t newest;
	uint64_t reported;
	uint64_t kept_after;
};

/* Starts sampling or replaying. After a failure the session is still fit to be destroyed. */
bool opening_run(struct session *session, GError **error);
