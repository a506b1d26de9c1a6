/*
 * The escort is what --off-cpu opens besides the run's events: the switch records that give waits
 * their lengths, and the wake-ups. They take no stacks and run from start to stop. Main thread.
 */
#pragma once

#include "mmap_ring/open/evlist.h"

/* After all sampled events. Does without wake-ups if it must, and says so in the shortfall. */
bool offcpu_events_add(struct evlist *evlist, GError **error);
