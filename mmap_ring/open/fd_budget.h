/*
 * Keeps the events of a run within the limit on open files. A target takes two descriptors for each
 * thread and CPU, four if the dump can grow, and five if stacks can be started later. When they do
 * not fit, ktop drops the middle dump level, then the largest, then on-demand stacks. With enough
 * privilege it replaces per-task events by per-CPU events and a filter. Main thread, then the
 * collector.
 */
#pragma once

#include "mmap_ring/open/evlist.h"
#include "mmap_ring/open/perf_fds.h"

/* Raises the limit on open files, if `count` more would leave too few for the rest of ktop. */
void fd_budget_make_room(const struct kernel *kernel, uint64_t count);

/*
 * Makes room for the events of so many targets, and drops the levels that do not fit. With
 * `all_optional`, as for reserved events, even the first level may be dropped.
 */
void fd_budget_fit_dump_levels(const struct cpu_rings *rings, uint64_t targets,
			       struct dump_levels *dump_levels, bool all_optional);

/* Whether the events of so many more targets would leave enough for the rest of ktop. */
bool fd_budget_has_room(const struct perf_fds *perf_fds, uint64_t targets);

/*
 * Decides whether a run on tasks samples whole CPUs and filters the records, and sets that in the
 * evlist. Returns a clause that tells the user why, or NULL.
 */
char *fd_budget_choose_filter(struct evlist *evlist);
