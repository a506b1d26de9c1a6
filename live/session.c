#include "live/session.h"

#include "config/base/clock.h"
#include "live/history/line_table_loader.h"
#include "live/source/source.h"

/* A report on more history than this is summed up piece by piece. */
#define PIECE_BYTES_MAX (8 << 20)

struct session {
	struct source *source;
	struct history *history;
	struct line_loader *line_loader; /* or NULL */
	enum session_state state;	 /* the source's, as of the slices that have been taken */
	uint64_t newest;		 /* where the newest slice ends */
	uint64_t reported;		 /* where the last finished report ends */
	uint64_t kept_after;		 /* see session_keep() */
	bool keeps_all;			 /* see session_keep_all() */
	GDestroyNotify free_settings;	 /* NULL if they are the caller's */
};

static struct history *make_history(const struct source *source)
{
	struct history *history = history_new(source->settings);

	history->decoders = source->decoders;
	history->host = source->run.host;
	history->taskstats_problems = source->taskstats_problems;
	if (source->ops->sparse) {
		history->origin = source->run.start;
		history->newest_first = source->newest_first;
		history->resolution = source->settings->output.batch ? 0 : NSEC_PER_SEC;
	}
	return history;
}

static struct session *make_session(struct source *source)
{
	struct session *session;

	if (!source)
		return NULL;
	session = g_new(struct session, 1);
	*session = (struct session){
		.source = source,
		.history = make_history(source),
		.newest = source->run.start,
		.reported = source->run.start,
		.kept_after = UINT64_MAX,
	};
	source->step = session->history->resolution;
	return session;
}

struct session *session_open(const struct settings *settings, GError **error)
{
	return make_session(source_open(settings, error));
}

struct session *session_begin(struct session *session, GError **error)
{
	if (session && !source_start(session->source, error))
		g_clear_pointer(&session, session_destroy);
	return session;
}

struct session *session_start(const struct settings *settings, GError **error)
{
	return session_begin(session_open(settings, error), error);
}

struct session *session_start_before(const struct settings *settings, const struct session *now,
				     GError **error)
{
	return session_begin(make_session(source_open_before(settings, now->source, error)), error);
}

struct session *session_start_owning(struct settings *settings, GDestroyNotify free_settings,
				     GError **error)
{
	struct session *session = session_start(settings, error);

	if (session)
		session->free_settings = free_settings;
	else
		free_settings(settings);
	return session;
}

int session_destroy(struct session *session)
{
	const struct settings *settings = session->source->settings;
	int status;

	session_stop(session);
	history_free(session->history);
	status = source_close(session->source);
	/*
	 * A thread that hangs on a file must not keep ktop from ending, so what it uses is leaked.
	 */
	if ((!session->line_loader || line_loader_destroy(session->line_loader)) &&
	    source_free(session->source) && session->free_settings)
		session->free_settings((void *)settings);
	g_free(session);
	return status;
}

const struct run_info *session_run(const struct session *session)
{
	return &session->source->run;
}

const struct run_status *session_status(const struct session *session)
{
	return &session->source->status;
}

const struct event_info *session_events(const struct session *session)
{
	return session->source->events;
}

struct history *session_history(struct session *session)
{
	return session->history;
}

int session_fd(const struct session *session)
{
	return session->source->outbox.fd;
}

static void take_slices(struct session *session)
{
	GQueue slices = mailbox_take(&session->source->outbox);
	struct slice *slice;

	while ((slice = g_queue_pop_head(&slices))) {
		session->source->bytes_in_transit -= slice_cost(slice);
		session->newest = MAX(session->newest, slice->end);
		history_add(session->history, slice);
	}
	session->source->step = session->history->resolution;
	session->source->history_is_full =
		session->history->newest_first && session->history->shortened;
}

static bool report_is_due(const struct session *session)
{
	struct interval interval;

	return session->source->settings->output.batch && session_next_interval(session, &interval);
}

static void take_slices_and_state(struct session *session)
{
	take_slices(session);
	/* The last slices may have been posted since they were taken above. */
	if (session->state != session->source->state) {
		session->state = session->source->state;
		take_slices(session);
		history_finish(session->history);
	}
}

static void request_lines(struct session *session)
{
	struct source *source = session->source;
	struct load_requests *requests = source->requests;
	struct history *history = session->history;

	if (requests && !session->line_loader && history->symbols.source &&
	    !source->settings->symbols.source)
		session->line_loader = line_loader_new(&requests->context, &source->outbox);
	if (session->line_loader)
		line_loader_request(session->line_loader, history);
	history_request_sources(history, requests ? requests->workers : NULL, &source->outbox);
}

void session_update(struct session *session)
{
	struct source *source = session->source;

	if (!source->ops->can_wait) {
		take_slices_and_state(session);
	} else if (source->thread_running && report_is_due(session)) {
		/* Its slices stay in the outbox until the report is out. */
		mailbox_clear_wake(&source->outbox);
	} else {
		take_slices_and_state(session);
		mailbox_wake(&source->inbox);
	}
	if (source->ops->update)
		source->ops->update(source, session->history, session->state != SESSION_RUNNING);
	request_lines(session);
}

void session_start_stacks(struct session *session)
{
	struct source *source = session->source;

	if (!source->status.stacks && !source->status.stacks_refusal &&
	    !atomic_exchange(&source->stacks_asked, true))
		mailbox_wake(&source->inbox);
}

void session_stop(struct session *session)
{
	if (source_stop(session->source))
		session_update(session);
}

enum session_state session_state(const struct session *session)
{
	return session->state;
}

uint64_t session_newest(const struct session *session)
{
	uint64_t refreshed = schedule_last_refresh(&session->source->schedule, session->newest);

	if (session->state != SESSION_RUNNING || session->source->ops->can_wait ||
	    refreshed == session->source->schedule.start)
		return session->newest;
	return refreshed;
}

/* A sparse source has no slices where nothing was recorded, and no reports either. */
static uint64_t next_refresh(const struct session *session)
{
	const struct schedule *schedule = &session->source->schedule;
	uint64_t last = schedule_last_refresh(schedule, session->reported);
	struct interval next;

	if (session->source->ops->sparse && last == session->reported &&
	    session_next_slice(session, last, &next))
		last = schedule_last_refresh(schedule, next.to - 1);
	return last + schedule->refresh;
}

bool session_next_interval(const struct session *session, struct interval *interval)
{
	uint64_t refresh = next_refresh(session);
	uint64_t piece_bytes =
		MIN(session->source->settings->time.history_size / 4, PIECE_BYTES_MAX);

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
	if (session->keeps_all)
		session->history->spare_until = MIN(interval->to, session->kept_after);
	else
		history_forget(session->history, MIN(interval->to, session->kept_after));
	if (session->source->ops->can_wait)
		mailbox_wake(&session->source->outbox);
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
	if (session->keeps_all)
		session->history->spare_until = MIN(session->reported, time);
}

void session_keep_all(struct session *session)
{
	session->keeps_all = true;
}

bool session_names_pending(struct session *session, uint64_t from, uint64_t to)
{
	const struct source *source = session->source;

	return (session->line_loader && line_loader_pending(session->line_loader)) ||
	       (source->ops->is_pending && source->ops->is_pending(source, to)) ||
	       history_names_pending(session->history, from, to);
}

int64_t session_wait_for_names(struct session *session, struct name_wait *wait,
			       const struct interval *range, int64_t limit, bool lacks_more)
{
	if (range->to > wait->horizon)
		*wait = (struct name_wait){ MAX(session->newest, range->to), clock_ms() };
	if (clock_ms() >= wait->since + limit ||
	    !(lacks_more || session_names_pending(session, range->from, range->to)))
		return 0;
	return wait->since + limit;
}
