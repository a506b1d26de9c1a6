#include "display/export/exporter.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "display/ending.h"

/* Exported data cannot be corrected, so a slice waits this many milliseconds for its names. */
#define NAMES_WAIT 3000
#define NAMES_WAIT_AT_END 300

static const struct exporter_ops *const known_exporters[] = {
	&server_exporter,
	&recorder_exporter,
};

struct exporter {
	const struct exporter_ops *ops;
	void *state;
	int64_t due;
};

struct exporters {
	struct session *session;
	int epoll;
	uint64_t taken;	   /* end of the last slice that was exported */
	int64_t names_due; /* when the next slice stops waiting for names */
	size_t count;
	struct exporter all[G_N_ELEMENTS(known_exporters)];
};

static struct exporters *open_all(const struct settings *settings, GError **error)
{
	struct exporters *exporters = g_new0(struct exporters, 1);
	GError *failure = NULL;

	exporters->epoll = -1;
	exporters->names_due = EXPORTER_NEVER;
	for (size_t i = 0; i < G_N_ELEMENTS(known_exporters) && !failure; i++) {
		void *state = known_exporters[i]->open(settings, &failure);

		if (state)
			exporters->all[exporters->count++] =
				(struct exporter){ known_exporters[i], state, EXPORTER_NEVER };
	}
	if (!failure)
		return exporters;
	g_propagate_error(error, failure);
	exporters_close(exporters, false);
	return NULL;
}

static void keep_history(const struct exporters *exporters)
{
	uint64_t lookback = 0;

	for (const struct exporter *at = exporters->all; at < exporters->all + exporters->count;
	     at++)
		if (at->ops->lookback)
			lookback = MAX(lookback, at->ops->lookback(at->state));
	session_keep(exporters->session, exporters->taken - MIN(exporters->taken, lookback));
}

static void begin_all(struct exporters *exporters, struct session *session)
{
	if (!exporters->count)
		return;
	exporters->session = session;
	exporters->taken = session_run(session)->start;
	exporters->epoll = epoll_create1(EPOLL_CLOEXEC);
	for (struct exporter *at = exporters->all; at < exporters->all + exporters->count; at++) {
		if (at->ops->begin)
			at->ops->begin(at->state, session);
		if (at->ops->fd)
			epoll_ctl(exporters->epoll, EPOLL_CTL_ADD, at->ops->fd(at->state),
				  &(struct epoll_event){ .events = EPOLLIN });
		at->due = 0;
	}
	keep_history(exporters);
}

struct session *exporters_start_session(const struct settings *settings,
					struct exporters **exporters, GError **error)
{
	struct session *session;

	*exporters = open_all(settings, error);
	if (!*exporters)
		return NULL;
	session = session_open(settings, error);
	if (session && !settings->input)
		ending_begin_run();
	session = session_begin(session, error);
	if (session)
		begin_all(*exporters, session);
	else
		exporters_close(g_steal_pointer(exporters), false);
	return session;
}

void exporters_set_baseline(struct exporters *exporters, const struct baseline *baseline)
{
	for (struct exporter *at = exporters->all; at < exporters->all + exporters->count; at++)
		if (baseline && at->ops->set_baseline)
			at->ops->set_baseline(at->state, baseline_get_events(baseline));
}

static void hand_over(struct exporters *exporters, int64_t names_wait)
{
	struct interval slice;

	if (session_run(exporters->session)->settings->input)
		return;
	while (session_next_slice(exporters->session, exporters->taken, &slice)) {
		/* Only live runs are exported, so the wait can count from the slice's end. */
		struct name_wait wait = { slice.to, (int64_t)(slice.to / NSEC_PER_MSEC) };

		exporters->names_due = session_wait_for_names(exporters->session, &wait, &slice,
							      names_wait, false);
		if (exporters->names_due)
			return;
		for (struct exporter *at = exporters->all; at < exporters->all + exporters->count;
		     at++) {
			at->ops->take(at->state, slice.from, slice.to);
			at->due = 0;
		}
		exporters->taken = slice.to;
		keep_history(exporters);
	}
	exporters->names_due = EXPORTER_NEVER;
}

static void hand_over_rest(struct exporters *exporters)
{
	struct pollfd news = { .fd = session_fd(exporters->session), .events = POLLIN };

	session_stop(exporters->session);
	for (hand_over(exporters, NAMES_WAIT_AT_END); exporters->names_due != EXPORTER_NEVER;
	     hand_over(exporters, NAMES_WAIT_AT_END))
		if (poll(&news, 1, MAX(exporters->names_due - clock_ms(), 0)) > 0)
			session_update(exporters->session);
}

bool exporters_close(struct exporters *exporters, bool is_last)
{
	struct exporter *const end = exporters->all + exporters->count;
	bool finished = true;

	if (exporters->session)
		hand_over_rest(exporters);
	for (struct exporter *at = exporters->all; at < end; at++)
		if (at->ops->finish && !at->ops->finish(at->state))
			finished = false;
	for (struct exporter *at = exporters->all; at < end; at++) {
		if (is_last && at->ops->is_busy && at->ops->is_busy(at->state))
			ending_finish(finished ? EXIT_SUCCESS : EXIT_FAILURE);
		at->ops->close(at->state);
	}
	if (exporters->epoll >= 0)
		close(exporters->epoll);
	g_free(exporters);
	return finished;
}

int exporters_fd(const struct exporters *exporters)
{
	return exporters->epoll;
}

int exporters_timeout(const struct exporters *exporters, int timeout)
{
	int64_t due = exporters->names_due;

	for (const struct exporter *at = exporters->all; at < exporters->all + exporters->count;
	     at++)
		due = MIN(due, at->due);
	if (due == EXPORTER_NEVER)
		return timeout;
	due -= clock_ms();
	return CLAMP(due, 0, timeout < 0 ? INT_MAX : timeout);
}

static const char *first_status(const struct exporters *exporters, enum exporter_status_kind kind)
{
	const char *line = NULL;

	for (const struct exporter *at = exporters->all;
	     !line && at < exporters->all + exporters->count; at++)
		if (at->ops->status[kind])
			line = at->ops->status[kind](at->state);
	return line;
}

void exporters_serve(struct exporters *exporters, bool readable)
{
	if (!exporters->count)
		return;
	hand_over(exporters, NAMES_WAIT);
	for (struct exporter *at = exporters->all; at < exporters->all + exporters->count; at++) {
		if (at->ops->set_problem)
			at->ops->set_problem(at->state, first_status(exporters, EXPORTER_PROBLEM));
		if (readable || clock_ms() >= at->due)
			at->due = at->ops->serve ? at->ops->serve(at->state) : EXPORTER_NEVER;
	}
}

const char *exporters_status(const struct exporters *exporters)
{
	return first_status(exporters, EXPORTER_PROBLEM)
		       ?: first_status(exporters, EXPORTER_NOTICE);
}
