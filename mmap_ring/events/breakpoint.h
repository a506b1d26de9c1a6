/* Parses hardware breakpoint events (PERF_TYPE_BREAKPOINT). Any thread. */
#pragma once

#include "mmap_ring/events/event.h"

#define BREAKPOINT_PREFIX "mem:"

/* Whether `text` starts with the prefix, in any case. */
bool breakpoint_starts(const char *text);

/* The end of the mem:ADDRESS[/LENGTH][:ACCESS] at the start of `text`. */
const char *breakpoint_find_end(const char *text);

/* `text` is only that part. */
bool breakpoint_parse(struct event *event, const char *text, GError **error);
