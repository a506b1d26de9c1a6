#include "live/session.h"

#include "config/base/clock.h"
#include "live/opening.h"
#include "live/probe/overhead_limit.h"

/* A report on more than this is summed up piece by piece. */
#define PIECE_BYTES_MAX (8 << 20)

struct session *session_start(const struct settings *settings, GError **error)
{
	struct session *session = g_new0(struct session, 1);

	session->settings = *settings;
	session->kept_after = UINT64_MAX;
	session->history = history_new(&session->settings);
	session->sink.inbox.fd = session->sink.outbox.fd = -1;
	if (!opening_run(session, error))
		g_clear_pointer(&session, session_destroy);
	return session;
}

int session_destroy(struct session *session)
{
	int status = 0;

	session_stop(session);
	g_clear_pointer(&session->taskstats_thread, taskstats_thread_free);
	g_clear_pointer(&session->live.overhead, overhead_free);
	if (session->live.sampler)
		sampler_close(session->live.sampler);
	if (session->command)
		status = command_destroy(session->command);
	if (session->sink.collector)
		collector_free(session->sink.collector);
	if (session->replay.recording)
		perf_data_close(session->replay.recording);
	g_free(session->live.stacks_refusal);
	g_free(session->live.detached_notice);
	history_free(session->history);
	event_decoders_close(session->decoders);
	g_clear_pointer(&session->profile_source, profile_source_close);
	g_free(session->infos);
	g_clear_pointer(&session->probes, probes_remove);

	/* A loader that hangs on a file must not keep ktop from ending. */
	if (session->line_loader && !line_loader_destroy(session->line_loader))
		return status;
	if (session->requests && !requests_destroy(session->requests))
		return status;
	mailbox_clear(&session->sink.inbox, (GDestroyNotify)proc_reading_free);
	mailbox_clear(&session->sink.outbox, (GDestroyNotify)slice_free);
	g_free(session);
	return status;
}

const struct run_info *session_run(const struct session *session)
{
	return &session->run;
}

const struct run_status *session_status(const struct session *session)
{
	return &session->status;
}

const struct event_info *session_events(const struct session *session)
{
	return session->infos;
}

struct history *session_history(struct session *session)
{
	return session->history;
}

int session_fd(const struct session *session)
{
	return session->sink.outbox.fd;
}

static void take_slices(struct session *session)
{
	GQueue slices = mailbox_take(&session->sink.outbox);
	struct slice *slice;

	while ((slice = g_queue_pop_head(&slices))) {
		session->sink.bytes_in_transit -= slice_cost(slice);
		session->newest = slice->end;
		history_add(session->history, slice);
	}
}

static void follow_growth(struct session *session)
{
	struct run_status *info = &session->status;
	uint32_t dump_size;

	/* In this order, so that the last growth is never taken for a dump that was fixed. */
	info->dump_can_grow = session->live.dump_can_grow;
	dump_size = session->live.dump_size;
	if (info->dump_size && dump_size != info->dump_size)
		info->dump_grown_at = clock_now();
	info->dump_size = dump_size;
	info->frequency_now = session->live.frequency;
}

static void follow_stacks(struct session *session)
{
	struct run_status *info = &session->status;

	info->stacks_since = session->live.stacks_since;
	info->stacks |= info->stacks_since != 0;
	info->stacks_refusal = session->live.stacks_refusal;
	if (!info->stacks && !info->stacks_refusal && session->state != SESSION_RUNNING)
		info->stacks_refusal = "sampling has ended without stacks; start ktop with -g";
}

static bool report_is_due(const struct session *session)
{
	struct interval interval;

	return session->settings.output.batch && session_next_interval(session, &interval);
}

static void take_news(struct session *session)
{
	take_slices(session);
	/* The last slices may have been posted between these two looks. */
	if (session->state != session->sink.state) {
		session->state = session->sink.state;
		take_slices(session);
		history_finish(session->history);
	}
}

static void follow_profile_source(struct session *session)
{
	session->status.percent_read = session->profile_source->percent_read;
	session->status.input_filter = session->profile_source->filters;
	session->status.skipped_files = session->profile_source->skipped;
}

static void request_lines(struct session *session)
{
	struct history *history = session->history;
	struct mailbox *display = &session->sink.outbox;

	if (session->profile_source) {
		history_request_sources(history, NULL, display);
		return;
	}
	if (!session->line_loader && history->symbols.source && !session->settings.symbols.source)
		session->line_loader = line_loader_new(&session->requests->context, display);
	if (session->line_loader)
		line_loader_request(session->line_loader, history);
	history_request_sources(history, session->requests->workers, display);
}

void session_update(struct session *session)
{
	if (!session->settings.input) {
		take_news(session);
		if (session->taskstats_thread)
			taskstats_thread_deliver(session->taskstats_thread, session->history,
						 session->state != SESSION_RUNNING);
		session->status.cpus = session->live.cpus ?: session->status.cpus;
		/* The screen holds messages back. */
		if (!session->settings.output.batch && session->live.detached_notice)
			session->status.shortfall = session->live.detached_notice;
		follow_stacks(session);
		follow_growth(session);
	} else if (session->thread_running && report_is_due(session)) {
		/* A recording can wait until the report is out. */
		mailbox_clear_wake(&session->sink.outbox);
	} else {
		take_news(session);
		mailbox_wake(&session->sink.inbox);
	}
	if (session->profile_source)
		follow_profile_source(session);
	request_lines(session);
}

void session_start_stacks(struct session *session)
{
	struct run_status *info = &session->status;

	if (!info->stacks && !info->stacks_refusal &&
	    !atomic_exchange(&session->live.stacks_asked, true))
		mailbox_wake(&session->sink.inbox);
}

void session_stop(struct session *session)
{
	if (!session->thread_running)
		return;
	session->sink.stop_asked = true;
	mailbox_wake(&session->sink.inbox);
	pthread_join(session->thread, NULL);
	session->thread_running = false;
	session_update(session);
}

enum session_state session_state(const struct session *session)
{
	return session->state;
}

uint64_t session_newest(const struct session *session)
{
	uint64_t refreshed = schedule_last_refresh(&session->schedule, session->newest);

	if (session->state != SESSION_RUNNING || session->settings.input ||
	    refreshed == session->schedule.start)
		return session->newest;
	return refreshed;
}

/* An archive has no slices where nothing was recorded, and no reports either. */
static uint64_t next_refresh(const struct session *session)
{
	const struct schedule *schedule = &session->schedule;
	uint64_t last = schedule_last_refresh(schedule, session->reported);
	struct interval next;

	if (session->profile_source && last == session->reported &&
	    session_next_slice(session, last, &next))
		last = schedule_last_refresh(schedule, next.to - 1);
	return last + schedule->refresh;
}

bool session_next_interval(const struct session *session, struct interval *interval)
{
	uint64_t refresh = next_refresh(session);
	uint64_t piece_bytes = MIN(session->settings.time.history_size / 4, PIECE_BYTES_MAX);

	*interval = (struct interval){ session->reported, MIN(refresh, session->newest), true };
	interval->to = history_reach(session->history, interval->from, interval->to, piece_bytes);
	if (interval->to < MIN(refresh, session->newest)) {
		interval->whole = false;
		return true;
	}
	return interval->to == refresh ||
	       (interval->to > interval->from && session->state != SESSION_RUNNING);
}

void session_interval_done(struct session *session, const struct interval *interval)
{
	session->reported = interval->to;
	history_forget(session->history, MIN(interval->to, session->kept_after));
	if (session->settings.input)
		mailbox_wake(&session->sink.outbox);
}

bool session_next_slice(const struct session *session, uint64_t time, struct interval *slice)
{
	const GList *link = history_seek(session->history, time);
	const struct slice *next = link ? link->data : NULL;

	if (next)
		*slice = (struct interval){ next->start, next->end, true };
	return next;
}

void session_keep(struct session *session, uint64_t time)
{
	session->kept_after = time;
}

bool session_names_pending(struct session *session, uint64_t from, uint64_t to)
{
	return (session->line_loader && line_loader_pending(session->line_loader)) ||
	       (session->taskstats_thread &&
		taskstats_thread_is_pending(session->taskstats_thread, to)) ||
	       history_names_pending(session->history, from, to);
}
