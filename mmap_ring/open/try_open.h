/*
 * Asks the kernel whether it would accept a plan, without touching the target: it opens the plan's
 * events on ktop itself or on one CPU, and closes them again. Main thread.
 */
#pragma once

#include <errno.h>

#include "mmap_ring/open/event_plan.h"

/* `cycles` opened but gave no sample, as under a hypervisor that only pretends to have a PMU. */
#define TRY_OPEN_SILENT ETIME

/* The event covers none of the CPUs that are sampled. */
#define TRY_OPEN_NO_CPU EDOM

/* Returns 0, the errno of the refusal, or one of these. */
int try_open(const struct plan *plan);

/* Sets an error that says why try_open() failed, and what to do. Returns false. */
bool try_open_explain(const struct plan *plan, int code, GError **error);
