/*
 * A target is one thread that events are opened on. The list of them is a look at /proc, and is
 * out of date as soon as it is made. Main thread.
 */
#pragma once

#include "mmap_ring/plan/plan.h"

struct target {
	pid_t tid;
	pid_t pid;
	bool sampled; /* if not, it is tracked because it shares its mappings with one that is */
};

/* The targets of a plan that is not CPU-wide: by process, then by thread, each once. */
GArray *targets_list(const struct plan *plan, pid_t command, GError **error);

/* Whether `now` has a target that `before` lacks. */
bool targets_grew(GArray *before, const GArray *now);
