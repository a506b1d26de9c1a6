/*
 * A pin is an idle event on ktop itself that keeps a tracepoint registered. To close a tracepoint's
 * last event takes RCU grace periods, tens of milliseconds, under a lock that is the same for all.
 * While it is pinned, its other events open and close in microseconds. Main thread.
 */
#pragma once

#include "mmap_ring/events/event.h"
#include "mmap_ring/sys/kernel_ops.h"

struct tracepoint_pins {
	const struct kernel *kernel;
	GArray *list;
};

/* Returns a descriptor that `pins` owns, or -errno. */
int tracepoint_pins_add(struct tracepoint_pins *pins, const struct event *tracepoint);

/* Lets go of a tracepoint, if it is pinned. Also for the collector, while the run lasts. */
void tracepoint_pins_drop(struct tracepoint_pins *pins, const struct event *tracepoint);

/* After all other events. */
void tracepoint_pins_close(struct tracepoint_pins *pins);
