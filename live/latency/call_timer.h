/*
 * The record filter of --latency. It holds each entry's sample until its return comes, and then
 * hands it on with the call's duration. Collector thread.
 *
 * A function's return is told by its stack pointer, so recursion, threads and coroutines cannot be
 * mixed up, and a call that is left by an exception spoils no other. A call that may have lost its
 * return counts as lost. At the end of each slice, the calls under way are samples of no weight.
 */
#pragma once

#include "live/latency/timed_events.h"
#include "live/probe/overhead_limit.h"

/* Call it before overhead_attach(), which takes the result. That lives with the collector. */
const struct open_calls *call_timer_attach(struct collector *collector,
					   const struct timed_events *timed,
					   const struct sampling *sampling);
