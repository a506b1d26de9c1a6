/*
 * The words on timed calls that text reports and the screen share: histograms and lists of calls.
 * Any thread.
 */
#pragma once

#include "display/text/figures.h"
#include "live/query/call_times.h"
#include "live/query/slow_calls.h"

/* Takes one line, which is still to be escaped. An empty one separates sections. */
struct line_sink {
	void (*add)(void *context, int indent, bool is_title, const char *text);
	void *context;
};

/* "850ns", "12.5us", "1.20ms" or "75.0s". Writes to `text` and returns it. */
char *call_lines_duration(char text[FIGURE_SIZE], uint64_t nanoseconds);

/* Both add nothing if there are no calls. */
void call_lines_histogram(const struct line_sink *sink, const struct sort_order *sort,
			  const struct row *row);
void call_lines_slowest(const struct line_sink *sink, const struct slow_calls *calls);
