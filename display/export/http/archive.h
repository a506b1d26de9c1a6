/*
 * The archive has what the history no longer does, or not to the second: the folder of --record, or
 * the files of --input. A range of it is read by a session of its own, piece by piece, so in
 * bounded memory. Reading blocks: it is for a background task.
 */
#pragma once

#include "display/export/http/background.h"
#include "display/export/http/parameters.h"
#include "live/session.h"

/* A boundary lies this many microseconds before a slice, which then does not touch it. */
#define ARCHIVE_MARGIN INT64_C(1000)

/* False without --record, and for an input that cannot be read twice. */
bool archive_exists(const struct settings *settings);

/* Gets each piece of the session's history. It fails to end the reading. */
typedef bool archive_visitor(void *context, struct session *session, const struct interval *piece,
			     GError **error);

/*
 * Returns the session, which has ended, for the caller to destroy. Returns NULL without an error if
 * nothing was recorded in the range, or if it is cancelled.
 */
struct session *archive_read(const struct settings *settings, struct wall_range range,
			     const atomic_bool *cancelled, archive_visitor *visit, void *context,
			     GError **error);

/* The archive's event whose weights add up with those of `served`, or NULL. */
const struct event_info *archive_find_event(const struct session *session,
					    const struct event_info *served);

/* When the oldest file in the folder of --record begins, or INT64_MAX. */
int64_t archive_find_oldest(const char *folder);

/* The archive is read up to this time, and the history from it on. Display thread. */
int64_t archive_boundary(const struct history *history);
