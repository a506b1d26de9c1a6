/* With --mem, the samples that tell of mremap(). Like those of --off-cpu, they are no event's. */
#pragma once

#include "mmap_ring/sampled_event.h"

#define EVENT_MREMAP_ENTRY (EVENT_WAKINGS - 1)
#define EVENT_MREMAP_EXIT (EVENT_WAKINGS - 2)

/* Where the raw data has the call's arguments, or its result. */
#define SYSCALL_VALUES_OFFSET 16
