/*
 * An export saves what the screen shows, its window and its filter, to a new file in the current
 * directory. Display thread.
 */
#pragma once

#include "display/text/comparison.h"

/* What the screen shows besides its query. Each may be NULL. */
struct saved_view {
	/* The text of `/` as typed. Text keeps the rows that match, and folded the stacks. */
	const char *search;

	/* These are for html. */
	const char *fragment; /* from page_state_fragment() */
	struct comparison *comparison;
	struct call_tree *before;
};

/*
 * `format` is text, folded, html or pprof. pprof has all events, so there `info` must be in the
 * session's array.
 *
 * Returns the file's name, to be freed. A failure leaves no file, and none is ever overwritten.
 */
char *save_to_file(enum output_format format, const struct event_info *info,
		   struct history *history, const struct query *query,
		   const struct saved_view *view, GError **error);
