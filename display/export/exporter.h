/*
 * An exporter sends the history somewhere other than the display: to disk, or to the network. It
 * gets each slice once, in order, as soon as the slice's names are loaded. Display thread; it must
 * never block.
 */
#pragma once

#include "display/baseline.h"

#define EXPORTER_NEVER (INT64_MAX / 2)

/* The kinds of status line, the most serious first. */
enum exporter_status_kind {
	EXPORTER_PROBLEM, /* something is wrong right now */
	EXPORTER_NOTICE,  /* for information */
	EXPORTER_STATUS_COUNT,
};

/* Only `open`, `take` and `close` are required. */
struct exporter_ops {
	/*
	 * Called before the session forks its command, so it must start no thread. Returns NULL
	 * without an error if the settings do not ask for this exporter.
	 */
	void *(*open)(const struct settings *settings, GError **error);
	void (*begin)(void *state, struct session *session);

	/* After begin(), with the baseline of the first event. It outlives the exporter. */
	void (*set_baseline)(void *state, const struct baseline_event *baseline);

	/* Exports the one slice that covers this range. Only a live run has any to export. */
	void (*take)(void *state, uint64_t from, uint64_t to);

	/* How much history before the latest take() it needs, as far as --history allows. */
	uint64_t (*lookback)(const void *state);

	/*
	 * serve() is called when fd() is readable, after a take(), and no later than the clock_ms()
	 * that it returned.
	 */
	int (*fd)(const void *state);
	int64_t (*serve)(void *state);

	/* Each returns one line for the screen, or NULL. */
	const char *(*status[EXPORTER_STATUS_COUNT])(const void *state);

	/* Called before each serve() with the problem of any exporter, or NULL. */
	void (*set_problem)(void *state, const char *problem);

	/* After the last take(). Returns false, after a message, if data could not be stored. */
	bool (*finish)(void *state);

	/* Whether close() would have to wait for work whose result nobody will get. */
	bool (*is_busy)(const void *state);

	/* Called last, while the session still exists. begin() may not have been called. */
	void (*close)(void *state);
};

extern const struct exporter_ops recorder_exporter; /* --record */
extern const struct exporter_ops server_exporter;   /* --listen */

/* All exporters of a run, driven from the poll loop of the screen or of batch mode. */
struct exporters;

/* Use it in place of session_start(). If an exporter fails to open, no session starts. */
struct session *exporters_start_session(const struct settings *settings,
					struct exporters **exporters, GError **error);

/* Call it after baseline_match(). Takes NULL. */
void exporters_set_baseline(struct exporters *exporters, const struct baseline *baseline);

/*
 * Stops the session and exports the remaining slices. Call it before session_destroy(). Returns
 * false if an exporter failed to finish; that one has printed a message. With `is_last`, the caller
 * has nothing more to write or tell, so ktop may exit in place of waiting for an exporter.
 */
bool exporters_close(struct exporters *exporters, bool is_last);

/* To poll for reading; -1 if there is nothing to wait for. */
int exporters_fd(const struct exporters *exporters);

/* Shortens a timeout of poll() to when exporters_serve() is due. */
int exporters_timeout(const struct exporters *exporters, int timeout);

/* Call it after each poll(), and after session_update() if that was due. */
void exporters_serve(struct exporters *exporters, bool readable);

/* The most serious status line of any exporter, or NULL. */
const char *exporters_status(const struct exporters *exporters);
