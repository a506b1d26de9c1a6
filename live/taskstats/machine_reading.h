/* The machine's pressure, paging and memory. Taskstats thread. */
#pragma once

#include "live/store/resources.h"
#include "mmap_ring/sys/kernel_ops.h"

/*
 * Returns what has changed over `span` since `last`, which has the totals and is updated. `folder`
 * is that of the target's cgroup in the unified hierarchy, or NULL.
 */
struct machine_resources machine_read_resources(const struct kernel *kernel, const char *folder,
						struct machine_resources *last, uint64_t span);
