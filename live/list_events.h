/* The offers are the events that a session could sample on this machine. Main thread. */
#pragma once

#include "mmap_ring/events/inventory.h"

/* The inventory of the running kernel. */
static inline bool list_events(const char *pattern, offer_visitor *visit, void *context,
			       GError **error)
{
	return inventory_visit(&kernel_linux, pattern, visit, context, error);
}
