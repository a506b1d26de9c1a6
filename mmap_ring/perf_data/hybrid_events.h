/*
 * On a hybrid CPU, perf opens an event once for each kind of core, as `cpu_core/cycles/P` and
 * `cpu_atom/cycles/P`. ktop shows them as one, as it does live. One thread.
 */
#pragma once

#include "mmap_ring/perf_data/header.h"

/* The event's name without its kind of core, as `cycles:P`; NULL if it is of no such PMU. */
char *hybrid_common_name(const struct recorded_event *event);

/* Whether two events that have their common names are one event on different kinds of core. */
bool hybrid_are_counterparts(const struct recorded_event *a, const struct recorded_event *b);
