/*
 * An export saves what the screen shows, its window and its filter, to a new file in the current
 * directory. Display thread.
 */
#pragma once

#include "live/session.h"

/*
 * `format` is text, folded, html or pprof. `search` is the text of `/` as typed, and may be empty
 * or NULL: text keeps the rows that match, folded the stacks, and html opens with that search.
 * pprof has all events, so there `info` must be in the session's array.
 *
 * Returns the file's name, to be freed. A failure leaves no file, and none is ever overwritten.
 */
char *save_to_file(enum output_format format, const struct event_info *info,
		   struct history *history, const struct query *query, const char *search,
		   GError **error);
