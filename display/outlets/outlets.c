#include "display/outlets/outlets.h"

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "config/clock.h"
#include "display/outlets/outlet.h"
#include "display/outlets/recorder/recorder.h"
#include "display/outlets/server/server.h"

/* What has left cannot be mended, so a slice waits this long for its names, in milliseconds. */
#define NAMES_WAIT 3000
#define NAMES_WAIT_AT_END 300

static const struct outlet_class *const classes[] = {
	&server_outlet,
	&recorder_outlet,
};

struct outlet {
	const struct outlet_class *class;
	void *state;
	int64_t due;
};

struct outlets {
	struct session *session;
	int epoll;
	uint64_t taken;	   /* up to here */
	int64_t names_due; /* for the next slice */
	size_t count;
	struct outlet all[G_N_ELEMENTS(classes)];
};

static struct outlets *open_all(const struct settings *settings, GError **error)
{
	struct outlets *outlets = g_new0(struct outlets, 1);
	GError *failure = NULL;

	outlets->epoll = -1;
	outlets->names_due = OUTLET_NEVER;
	for (size_t i = 0; i < G_N_ELEMENTS(classes) && !failure; i++) {
		void *state = classes[i]->open(settings, &failure);

		if (state)
			outlets->all[outlets->count++] =
				(struct outlet){ classes[i], state, OUTLET_NEVER };
	}
	if (!failure)
		return outlets;
	g_propagate_error(error, failure);
	outlets_close(outlets);
	return NULL;
}

static void keep_history(const struct outlets *outlets)
{
	uint64_t lookback = 0;

	for (const struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++)
		if (at->class->lookback)
			lookback = MAX(lookback, at->class->lookback(at->state));
	session_keep(outlets->session, outlets->taken - MIN(outlets->taken, lookback));
}

static void begin_all(struct outlets *outlets, struct session *session)
{
	if (!outlets->count)
		return;
	outlets->session = session;
	outlets->taken = session_info(session)->start;
	outlets->epoll = epoll_create1(EPOLL_CLOEXEC);
	for (struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++) {
		if (at->class->begin)
			at->class->begin(at->state, session);
		if (at->class->fd)
			epoll_ctl(outlets->epoll, EPOLL_CTL_ADD, at->class->fd(at->state),
				  &(struct epoll_event){ .events = EPOLLIN });
		at->due = 0;
	}
	keep_history(outlets);
}

struct session *outlets_start_session(const struct settings *settings, struct outlets **outlets,
				      GError **error)
{
	struct session *session;

	*outlets = open_all(settings, error);
	if (!*outlets)
		return NULL;
	session = session_start(settings, error);
	if (session)
		begin_all(*outlets, session);
	else
		g_clear_pointer(outlets, outlets_close);
	return session;
}

static void hand_over(struct outlets *outlets, int64_t names_wait)
{
	struct interval slice;

	while (session_next_slice(outlets->session, outlets->taken, &slice)) {
		outlets->names_due = (int64_t)(slice.to / NSEC_PER_MSEC) + names_wait;
		if (clock_ms() < outlets->names_due &&
		    session_names_pending(outlets->session, slice.from, slice.to))
			return;
		for (struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++) {
			at->class->take(at->state, slice.from, slice.to);
			at->due = 0;
		}
		outlets->taken = slice.to;
		keep_history(outlets);
	}
	outlets->names_due = OUTLET_NEVER;
}

static void hand_over_rest(struct outlets *outlets)
{
	struct pollfd news = { .fd = session_fd(outlets->session), .events = POLLIN };

	session_stop(outlets->session);
	for (hand_over(outlets, NAMES_WAIT_AT_END); outlets->names_due != OUTLET_NEVER;
	     hand_over(outlets, NAMES_WAIT_AT_END))
		if (poll(&news, 1, MAX(outlets->names_due - clock_ms(), 0)) > 0)
			session_update(outlets->session);
}

bool outlets_close(struct outlets *outlets)
{
	bool finished = true;

	if (outlets->session)
		hand_over_rest(outlets);
	for (struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++) {
		if (at->class->finish && !at->class->finish(at->state))
			finished = false;
		at->class->close(at->state);
	}
	if (outlets->epoll >= 0)
		close(outlets->epoll);
	g_free(outlets);
	return finished;
}

int outlets_fd(const struct outlets *outlets)
{
	return outlets->epoll;
}

int outlets_timeout(const struct outlets *outlets, int timeout)
{
	int64_t due = outlets->names_due;

	for (const struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++)
		due = MIN(due, at->due);
	if (due == OUTLET_NEVER)
		return timeout;
	due -= clock_ms();
	return CLAMP(due, 0, timeout < 0 ? INT_MAX : timeout);
}

static const char *first_remark(const struct outlets *outlets, enum outlet_remark kind)
{
	const char *line = NULL;

	for (const struct outlet *at = outlets->all; !line && at < outlets->all + outlets->count;
	     at++)
		if (at->class->remarks[kind])
			line = at->class->remarks[kind](at->state);
	return line;
}

void outlets_serve(struct outlets *outlets, bool readable)
{
	if (!outlets->count)
		return;
	hand_over(outlets, NAMES_WAIT);
	for (struct outlet *at = outlets->all; at < outlets->all + outlets->count; at++) {
		if (at->class->hear)
			at->class->hear(at->state, first_remark(outlets, OUTLET_TROUBLE));
		if (readable || clock_ms() >= at->due)
			at->due = at->class->serve ? at->class->serve(at->state) : OUTLET_NEVER;
	}
}

const char *outlets_remark(const struct outlets *outlets)
{
	return first_remark(outlets, OUTLET_TROUBLE) ?: first_remark(outlets, OUTLET_NOTICE);
}
