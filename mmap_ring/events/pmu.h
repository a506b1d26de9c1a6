/*
 * A PMU is a source of events that sysfs describes: its formats say which bits of the configs a
 * term fills, and its aliases are names for sets of terms. Main thread.
 */
#pragma once

#include "mmap_ring/events/event.h"
#include "mmap_ring/sys/kernel_ops.h"

struct pmu {
	const struct kernel *kernel;
	char *name;
	uint32_t type;
	GArray *cpus; /* int; NULL if it covers all */
	bool of_cores;
	GStrv formats; /* sorted, as are the aliases */
	GStrv aliases;
};

/* All of them, as struct pmu *, sorted by name. */
GPtrArray *pmus_read(const struct kernel *kernel);

const struct pmu *pmus_find(const GPtrArray *pmus, const char *name, GError **error);

/* How many kinds of core there are PMUs for. */
unsigned int pmus_count_cores(const GPtrArray *pmus);

/* The alias as the PMU spells it, or NULL. */
const char *pmu_find_alias(const struct pmu *pmu, const char *name);

/* Whether it has an event of that name from its vendor. If so, it sets the configs of `event`. */
bool pmu_find_vendor_event(const struct pmu *pmu, const char *name, struct event *event);

/* Sets the type, the configs and the CPUs from an array of struct term. */
bool pmu_configure(const struct pmu *pmu, const GArray *terms, struct event *event, GError **error);
