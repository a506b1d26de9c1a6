/*
 * A pin is a disabled event on ktop itself that keeps a tracepoint registered. Closing the last
 * event of a tracepoint waits for RCU grace periods, tens of milliseconds, under a global lock.
 * While the tracepoint is pinned, its other events open and close in microseconds. Main thread.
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

/* Unpins a tracepoint, if it is pinned. The collector may call this during the run. */
void tracepoint_pins_drop(struct tracepoint_pins *pins, const struct event *tracepoint);

/* After all other events. */
void tracepoint_pins_close(struct tracepoint_pins *pins);
