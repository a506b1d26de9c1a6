/* A breakpoint is an event that fires when an address is touched. Any thread. */
#pragma once

#include "mmap_ring/events/event.h"

#define BREAKPOINT_PREFIX "mem:"

/* Whether `text` starts with the prefix, in any case. */
bool breakpoint_starts(const char *text);

/* The end of the mem:ADDRESS[/LENGTH][:ACCESS] at the start of `text`. */
const char *breakpoint_find_end(const char *text);

/* Takes just that much. */
bool breakpoint_parse(struct event *event, const char *text, GError **error);
