/*
 * A record filter for the threads that wait without having left a record, mostly because they were
 * asleep before ktop started. Workers find them in /proc, and they reach the wait tracker as
 * synthetic samples. It also runs the idle classifier. Collector thread.
 */
#pragma once

#include "live/offcpu/wait_tracker.h"

/* Call it once the sampler has started. The first slice then waits for the scan of /proc. */
void blocked_at_start_attach(struct collector *collector, struct wait_tracker *waits,
			     const struct sampler *sampler);
