/*
 * A pin is an idle event on ktop itself that keeps a tracepoint registered. To close a tracepoint's
 * last event takes RCU grace periods, tens of milliseconds, under a lock that is the same for all.
 * While it is pinned, its other events open and close in microseconds. Main thread.
 */
#pragma once

#include "mmap_ring/events/event.h"
#include "mmap_ring/system/kernel.h"

struct pins {
	const struct kernel *kernel;
	GArray *list;
};

/* Returns a descriptor that `pins` owns, or -errno. */
int pins_add(struct pins *pins, const struct event *tracepoint);

/* Lets go of a tracepoint, if it is pinned. Also for the collector, while the run lasts. */
void pins_drop(struct pins *pins, const struct event *tracepoint);

/* After all other events. */
void pins_close(struct pins *pins);
