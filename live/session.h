/*
 * A session is one run: a source of slices, its threads, and the history that they fill. This
 * header is all that a display sees of them.
 *
 * Time is cut into intervals of one refresh, counted from the start. The session ends by itself
 * after --duration or --iterations, or when its target has gone. Display thread.
 */
#pragma once

#include "config/settings.h"
#include "live/history/history.h"
#include "live/query/query.h"
#include "live/store/run_info.h"

struct session;

/* The signals that the display takes by signalfd must be blocked before this starts threads. */
struct session *session_start(const struct settings *settings, GError **error);

/* Its two halves. The second runs the command, takes NULL, and destroys the session if it fails. */
struct session *session_open(const struct settings *settings, GError **error);
struct session *session_begin(struct session *session, GError **error);

/* A session of the earlier side of an input that has two, as its run_info tells. */
struct session *session_start_before(const struct settings *settings, const struct session *now,
				     GError **error);

/* The same, and it takes over the settings, also when it fails. */
struct session *session_start_owning(struct settings *settings, GDestroyNotify free_settings,
				     GError **error);

/* Stops a command that still runs. Returns the status of command_destroy(), or 0 without one. */
int session_destroy(struct session *session);

const struct run_info *session_run(const struct session *session);
const struct run_status *session_status(const struct session *session);

/* An array of session_run()->event_count. */
const struct event_info *session_events(const struct session *session);
struct history *session_history(struct session *session);

/* Readable when session_update() has something to take: a slice, names, or the end. */
int session_fd(const struct session *session);
void session_update(struct session *session);

/*
 * Asks for stacks from now on, and returns at once. A later session_update() sets `stacks` or
 * `stacks_refusal` in the status, unless one is set already. Asking again does nothing.
 */
void session_start_stacks(struct session *session);

/* Ends sampling now. On return, the last, partial interval is in the history. */
void session_stop(struct session *session);

/* Once it is not SESSION_RUNNING, the history has the last slice. */
enum session_state session_state(const struct session *session);

/* The latest refresh; before the first and after the last, where the newest slice ends. */
uint64_t session_newest(const struct session *session);

/*
 * For reports. Gives the oldest interval that is over and not yet reported; after the end, also the
 * last, partial one. The history keeps it until session_interval_done().
 */
bool session_next_interval(const struct session *session, struct interval *interval);
void session_interval_done(struct session *session, const struct interval *interval);

/* For a second reader of the history. The range of the first slice that ends after `time`. */
bool session_next_slice(const struct session *session, uint64_t time, struct interval *slice);

/* Makes session_interval_done() keep the slices that end after `time`. */
void session_keep(struct session *session, uint64_t time);

/* Makes it keep the earlier ones too, for as long as --history has room. */
void session_keep_all(struct session *session);

/* Whether the range still lacks names or task statistics. session_fd() tells when to ask again. */
bool session_names_pending(struct session *session, uint64_t from, uint64_t to);

/*
 * What has been printed or exported cannot be corrected, so a range is held back for a while until
 * its names have arrived. Ranges that queue up share one wait, or short ones would fall ever
 * further behind. Start with all zeroes.
 */
struct name_wait {
	uint64_t horizon; /* the wait is for every range that ends by then */
	int64_t since;	  /* by clock_ms() */
};

/*
 * Returns the time by clock_ms(), at most `limit` milliseconds into the wait, until which to hold
 * the range back; or 0 to go on now. `lacks_more` says that the caller awaits names of its own.
 */
int64_t session_wait_for_names(struct session *session, struct name_wait *wait,
			       const struct interval *range, int64_t limit, bool lacks_more);
