/* The offers are the events that a session could sample on this machine. Main thread. */
#pragma once

#include "mmap_ring/events/available_events.h"

/* The inventory of the running kernel. */
static inline bool list_events(const char *pattern, available_event_visitor *visit, void *context,
			       GError **error)
{
	return available_events_visit(&kernel_linux, pattern, visit, context, error);
}
