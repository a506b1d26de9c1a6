/*
 * The kernel writes no record for mremap(), so --mem traces the system call. Its samples go to
 * EVENT_MREMAP_ENTRY and EVENT_MREMAP_EXIT. Main thread.
 */
#pragma once

#include "mmap_ring/open/evlist.h"

/* After all sampled events. Does without if it must, and says so in the shortfall. */
void mremap_add_events(struct evlist *evlist);
