/*
 * An outlet takes the history somewhere besides the display: to disk, or to the network. It gets
 * each slice once, in order, as soon as its names are there. Display thread; it must never block.
 */
#pragma once

#include "live/session.h"

#define EXPORTER_NEVER (INT64_MAX / 2)

/* What an outlet may have to say, the gravest first. */
enum exporter_status_kind {
	EXPORTER_PROBLEM, /* what is wrong right now */
	EXPORTER_NOTICE,  /* what is merely good to know */
	EXPORTER_STATUS_COUNT,
};

/* Only `open`, `take` and `close` are required. */
struct exporter_ops {
	/*
	 * Before the session forks its command, so it starts no thread. NULL without an error if
	 * the settings do not ask for it.
	 */
	void *(*open)(const struct settings *settings, GError **error);
	void (*begin)(void *state, struct session *session);

	/* One slice's range. */
	void (*take)(void *state, uint64_t from, uint64_t to);

	/* How much time before the latest take() the history is to keep, as --history allows. */
	uint64_t (*lookback)(const void *state);

	/* serve() is called when fd() is readable, after a take(), and by the time it returned. */
	int (*fd)(const void *state);
	int64_t (*serve)(void *state);

	/* Each gives one line for the screen, or NULL. */
	const char *(*status[EXPORTER_STATUS_COUNT])(const void *state);

	/* Before each serve(): the trouble of any outlet, or NULL. */
	void (*set_problem)(void *state, const char *problem);

	/* After the last take(). False, after a message, if something could not be stored. */
	bool (*finish)(void *state);

	/* Last of all, while the session is still there. It may not have begun. */
	void (*close)(void *state);
};
