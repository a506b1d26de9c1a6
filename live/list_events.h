/* For --list: the events that a session could sample on this machine. Main thread. */
#pragma once

#include "mmap_ring/events/available_events.h"

/* Visits the events of the running kernel that match `pattern`. */
static inline bool list_events(const char *pattern, available_event_visitor *visit, void *context,
			       GError **error)
{
	return available_events_visit(&kernel_linux, pattern, visit, context, error);
}
