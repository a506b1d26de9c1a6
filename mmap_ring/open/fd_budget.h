/*
 * The budget is how many descriptors a run's events may take. What gives way are the twins: the
 * events for a ladder's later rungs; or, with the privilege for it, per-task events altogether.
 * Main thread, then the collector.
 */
#pragma once

#include "mmap_ring/open/evlist.h"
#include "mmap_ring/open/perf_fds.h"

/* Raises the limit on open files, if `count` more would leave too few for the rest of ktop. */
void fd_budget_make_room(const struct kernel *kernel, uint64_t count);

/*
 * Makes room for the events of so many targets, and drops the rungs that cannot be afforded. With
 * `all_optional`, as for spares, even the first may go.
 */
void fd_budget_fit_dump_levels(const struct cpu_rings *rings, uint64_t targets,
			       struct dump_levels *dump_levels, bool all_optional);

/* Whether the events of so many more targets would leave enough for the rest of ktop. */
bool fd_budget_has_room(const struct perf_fds *perf_fds, uint64_t targets);

/*
 * Decides whether a run on tasks is sampled by CPU and filtered, and sets that in the lineup.
 * Returns a clause that tells the user why, or NULL if there is nothing to tell.
 */
char *fd_budget_choose_filter(struct evlist *evlist);
